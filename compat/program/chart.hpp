// Darknet's chart of a training.
#pragma once

#include <darkling/image.hpp>

namespace darkling::compat {

/// chart.png: the loss in blue and the accuracy in red, over all the steps of a training.
class Chart {
 public:
  Chart(std::int64_t steps, double highest_loss);

  void add_loss(std::int64_t step, double loss);
  void add_accuracy(std::int64_t step, double accuracy);
  Image with_caption(const std::string& caption) const;

 private:
  struct Point {
    int x;
    int y;
  };

  Point place(std::int64_t step, double share) const;
  void line(Point from, Point to, Colour colour, int thickness);

  std::int64_t steps_;
  double highest_loss_;
  Image image_;
  std::vector<Point> accuracies_;
};

}  // namespace darkling::compat

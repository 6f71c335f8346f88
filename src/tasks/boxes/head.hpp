#pragma once

#include <array>
#include <cmath>
#include <span>

#include <vector>
#include "geometry/instance.hpp"
#include "graph/activation.hpp"
#include "graph/shape.hpp"

namespace darkling {

/// Each tensor is a level of the pyramid. Its channels are the distances from a cell's centre to the left, top, right
/// and bottom of its box, as logarithms, then a logit for each class, and then any extras of the head's task.
struct BoxesHead {
  static constexpr int kSides = 4;

  // The assignment takes the best `candidates` cells for each object, by score^score_power · IoU^overlap_power.
  int candidates = 10;
  float score_power = 0.5f;
  float overlap_power = 3;
  float box_weight = 7.5f;
  float class_weight = 2;
  float shape_weight = 0;
  int extras = 0;
  std::vector<float> sigmas = {};  // Of keypoints.
};

/// Reads one level of one picture. Lengths are in pixels of the input.
class Level {
 public:
  static constexpr float kUnit = 2;  // The distance that an output of 0 means, in strides.
  static constexpr float kLargestLogarithm = 8;

  Level(Shape tensor, Shape input, std::span<const float> values, int extras = 0)
      : shape(tensor),
        classes(tensor.channels - BoxesHead::kSides - extras),
        stride_x(static_cast<float>(input.width) / static_cast<float>(tensor.width)),
        stride_y(static_cast<float>(input.height) / static_cast<float>(tensor.height)),
        values_(values) {}

  Index index(Index cell, int channel) const { return channel * shape.area() + cell; }
  float logit(Index cell, int class_id) const { return values_[index(cell, BoxesHead::kSides + class_id)]; }
  Index extra_index(Index cell, int extra) const { return index(cell, BoxesHead::kSides + classes + extra); }
  float extra(Index cell, int extra) const { return values_[extra_index(cell, extra)]; }
  float unit(int side) const { return kUnit * (side % 2 == 0 ? stride_x : stride_y); }
  float distance(Index cell, int side) const {
    return unit(side) * std::exp(std::min(values_[index(cell, side)], kLargestLogarithm));
  }

  Vertex centre(Index cell) const {
    const auto [row, column] = std::div(cell, Index{shape.width});
    return {(static_cast<float>(column) + 0.5f) * stride_x, (static_cast<float>(row) + 0.5f) * stride_y};
  }

  CentredBox box(Index cell) const {
    const auto [x, y] = centre(cell);
    return CentredBox::from_edges(x - distance(cell, 0), y - distance(cell, 1), x + distance(cell, 2),
                                  y + distance(cell, 3));
  }

  Shape shape;
  int classes;
  float stride_x;
  float stride_y;

 private:
  std::span<const float> values_;
};

}  // namespace darkling

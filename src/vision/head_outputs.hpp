#pragma once

#include <span>
#include <vector>

#include "graph/heads.hpp"
#include "vision/boxes.hpp"

namespace darkling {

/// One anchor at one cell.
struct Place {
  int slot;
  int row;
  int column;
};

/// Reads what a detection head makes of one picture's tensor. Only what is asked for is activated.
class HeadOutputs {
 public:
  HeadOutputs(const Head& head, Shape grid, Shape input, const float* raw);

  int slots() const { return grid_.channels / entries_; }
  int classes() const { return entries_ - kFirstClass; }
  Shape grid() const { return grid_; }

  Index index(Place place, int entry) const {
    return ((Index{place.slot} * entries_ + entry) * grid_.height + place.row) * grid_.width + place.column;
  }

  /// A box entry or the objectness, as in Darknet's output tensor.
  float value(Place place, int entry) const;
  void class_scores(Place place, std::span<float> scores) const;
  /// In fractions of the network's input.
  CentredBox box(Place place) const;

  /// Calls visit(place) in Darknet's order: cells row by row, then slots.
  template <class Visit>
  void for_each_place(const Visit& visit) const {
    for (int row = 0; row < grid_.height; ++row) {
      for (int column = 0; column < grid_.width; ++column) {
        for (int slot = 0; slot < slots(); ++slot) visit(Place{slot, row, column});
      }
    }
  }

  /// The whole output tensor.
  void activate(std::span<float> out) const;

 private:
  float squashed(float raw) const { return new_coords_ ? raw : sigmoid(raw); }

  Shape grid_;
  int entries_;
  const float* raw_;
  std::vector<Anchor> anchors_;  // By slot, in fractions of the input.
  float scale_xy_ = 1;
  bool new_coords_ = false;
  bool softmax_ = false;
};

}  // namespace darkling

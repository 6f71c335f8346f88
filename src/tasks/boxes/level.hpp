// One level of the anchor-free head's feature pyramid.
#pragma once

#include <cmath>
#include <span>

#include "geometry/instance.hpp"
#include "graph/shape.hpp"
#include "model/heads.hpp"

namespace darkling {

/// One picture's tensor, whose cells tile the input.
struct FeatureMap {
  Shape shape;
  Shape input;
  std::span<const float> values = {};
  float stride_x = static_cast<float>(input.width) / static_cast<float>(shape.width);
  float stride_y = static_cast<float>(input.height) / static_cast<float>(shape.height);
};

/// Reads one level of one picture. Lengths are in pixels of the input.
struct Level : FeatureMap {
  static constexpr float kUnit = 2;  // The distance that an output of 0 means, in strides.
  static constexpr float kLargestLogarithm = 8;

  Level(Shape tensor, Shape input, std::span<const float> values, int extras = 0)
      : FeatureMap{tensor, input, values}, classes(tensor.channels - nn::Boxes::kSides - extras), extras(extras) {}

  Index index(Index cell, int channel) const { return channel * shape.area() + cell; }
  float logit(Index cell, int class_id) const { return values[index(cell, nn::Boxes::kSides + class_id)]; }
  Index extra_index(Index cell, int extra) const { return index(cell, nn::Boxes::kSides + classes + extra); }
  float extra(Index cell, int extra) const { return values[extra_index(cell, extra)]; }
  std::vector<float> extras_of(Index cell) const {
    std::vector<float> all(extras);
    for (int i = 0; i < extras; ++i) all[i] = extra(cell, i);
    return all;
  }
  float unit(int side) const { return kUnit * (side % 2 == 0 ? stride_x : stride_y); }
  float distance(Index cell, int side) const {
    return unit(side) * std::exp(std::min(values[index(cell, side)], kLargestLogarithm));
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

  int classes;
  int extras;
};

}  // namespace darkling

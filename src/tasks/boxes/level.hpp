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

  Level(Shape tensor, Shape input, std::span<const float> values, const nn::Boxes& head)
      : FeatureMap{tensor, input, values},
        classes(tensor.channels - nn::Boxes::kSides - head.extras),
        extras(head.extras),
        is_centred(head.coding == nn::Boxes::Coding::centre) {}

  Index index(Index cell, int channel) const { return channel * shape.area() + cell; }
  float logit(Index cell, int class_id) const { return values[index(cell, nn::Boxes::kSides + class_id)]; }
  Index extra_index(Index cell, int extra) const { return index(cell, nn::Boxes::kSides + classes + extra); }
  float extra(Index cell, int extra) const { return values[extra_index(cell, extra)]; }
  std::vector<float> extras_of(Index cell) const {
    std::vector<float> all(extras);
    for (int i = 0; i < extras; ++i) all[i] = extra(cell, i);
    return all;
  }
  // The sides are left, top, right and bottom.
  static float outward(int side) { return side < 2 ? -1.0f : 1.0f; }
  float stride(int side) const { return side % 2 == 0 ? stride_x : stride_y; }
  float unit(int side) const { return kUnit * stride(side); }
  float length(Index cell, int channel) const {
    return std::exp(std::min(values[index(cell, channel)], kLargestLogarithm));
  }
  /// From the cell's centre. It is negative if the box lies wholly the other way.
  float distance(Index cell, int side) const {
    if (!is_centred) return unit(side) * length(cell, side);
    return stride(side) * (length(cell, 2 + side % 2) / 2 + outward(side) * values[index(cell, side % 2)]);
  }
  /// The x or y of a side, with its derivatives by the cell's first four outputs.
  template <class Number>
  Number edge(Index cell, int side) const {
    const float offset = outward(side) * distance(cell, side);
    Number place = {(side % 2 == 0 ? centre(cell).x : centre(cell).y) + offset};
    if (is_centred) {
      place.slopes[side % 2] = stride(side);
      place.slopes[2 + side % 2] = outward(side) * stride(side) * length(cell, 2 + side % 2) / 2;
    } else {
      place.slopes[side] = offset;
    }
    return place;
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
  bool is_centred;
};

}  // namespace darkling

// From prototypes and their weights to masks, and the loss on those.
#pragma once

#include <array>
#include <span>
#include "tasks/boxes/anchor_free.hpp"

namespace darkling {

/// A mask's logit is a weighted sum of the prototypes, and of these terms of the place in its box, where u and v run
/// from −1 to 1. They give an ellipse from the start, and tell touching objects apart.
inline constexpr int kPlaceTerms = nn::Masks::kPlaceTerms;
inline std::array<float, kPlaceTerms> place_terms(float u, float v) {
  constexpr float kGain = 3;  // A sharp edge would otherwise need weights that are slow to grow.
  return {kGain, kGain * u, kGain * v, kGain * u * u, kGain * v * v, kGain * u * v};
}

/// Those of one picture.
struct Prototypes {
  Prototypes(Shape tensor, Shape input, std::span<const float> all)
      : shape(tensor),
        stride_x(static_cast<float>(input.width) / static_cast<float>(tensor.width)),
        stride_y(static_cast<float>(input.height) / static_cast<float>(tensor.height)),
        values(all) {}

  Shape shape;
  float stride_x;
  float stride_y;
  std::span<const float> values;
};

/// Where a place lies between the centres of two cells. Beyond the outermost ones, those hold.
struct Between {
  Between(float pixels, float stride, int cells) {
    const float place = std::clamp(pixels / stride - 0.5f, 0.0f, static_cast<float>(cells - 1));
    low = static_cast<int>(place);
    high = std::min(low + 1, cells - 1);
    share = place - static_cast<float>(low);
  }

  int low;
  int high;
  float share;
};

/// The pixels of a cell's box at which the interpolated logit is positive. The work grows with the box's width only.
Mask assemble_mask(const Prototypes& prototypes, const Level& level, Index cell, Shape input, const Transform& view,
                   Size picture);

/// The cross-entropy at a grid of points in each object's box. Sets the gradient of the prototypes.
double mask_loss(const Prototypes& prototypes, const AssignedPicture& picture, float weight, std::span<float> gradient);

}  // namespace darkling

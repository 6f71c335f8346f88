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

/// Where a place lies between the centres of two cells. Beyond the outermost ones, those hold.
struct Lerp {
  Lerp(float pixels, float stride, int cells) {
    const float place = std::clamp(pixels / stride - 0.5f, 0.0f, static_cast<float>(cells - 1));
    low = static_cast<int>(place);
    high = std::min(low + 1, cells - 1);
    share = place - static_cast<float>(low);
  }

  int low;
  int high;
  float share;
};

/// The pixels of a box at which the interpolated logit is positive. The work grows with the box's width only. There is
/// a weight for each prototype, and then perhaps for each term of the place.
Mask assemble_mask(const FeatureMap& prototypes, const CentredBox& box, std::span<const float> weights,
                   const Transform& view, Size picture);

/// The cross-entropy at a grid of points in each object's box. Sets the gradient of the prototypes.
double mask_loss(const FeatureMap& prototypes, const AssignedPicture& picture, float weight, std::span<float> gradient);

}  // namespace darkling

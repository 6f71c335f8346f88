// The anchor-free head's loss: binary cross-entropy on the scores, and CIoU (Zheng et al., 2020) on the boxes.
#pragma once

#include "tasks/boxes/assignment.hpp"
#include "tasks/head.hpp"

namespace darkling {

/// One picture's loss for a given assignment, times `weight`. Sets the gradient of each level.
double assigned_loss(const nn::Boxes& head, const AssignedPicture& picture, float weight);

/// The binary cross-entropy of a logit, and its derivative.
inline std::pair<float, float> cross_entropy(float logit, float target) {
  const float odds = std::exp(-std::abs(logit));
  return {std::max(logit, 0.0f) - logit * target + std::log1p(odds), (logit > 0 ? 1 : odds) / (1 + odds) - target};
}

}  // namespace darkling

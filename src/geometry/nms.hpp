// Greedy non-maximum suppression.
#pragma once

#include <vector>

#include "geometry/overlap.hpp"

namespace darkling {

/// What non-maximum suppression compares with its threshold: IoU or, with a penalty for distant centres, DIoU.
struct SuppressionRule {
  bool penalise_distance = false;
  float beta = 0.6f;  // The exponent of the penalty.
  bool across_classes = false;
};

/// Within each class or across them, drops the boxes that overlap a better one by more than `threshold`. The best come
/// first. Rotated boxes are compared by their exact overlap.
std::vector<Instance> suppress(std::vector<Instance> boxes, SuppressionRule rule, float threshold);

}  // namespace darkling

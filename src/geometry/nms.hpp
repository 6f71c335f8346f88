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
  bool spares_own_class = false;
};

/// Within each class or across them, drops the boxes that overlap a better one by more than `threshold`. The best come
/// first. Rotated boxes are compared by their exact overlap.
std::vector<Instance> suppress(std::vector<Instance> boxes, SuppressionRule rule, float threshold);

/// Boxes of two classes that overlap by more are taken for one object. A rider and a bicycle seldom do.
inline constexpr float kSameObjectOverlap = 0.7f;

/// Keeps the best class of each object, after NMS within the classes at `overlap`.
inline std::vector<Instance> with_one_class_each(std::vector<Instance> boxes, float overlap) {
  return suppress(std::move(boxes), {.across_classes = true, .spares_own_class = true},
                  std::max(overlap, kSameObjectOverlap));
}

}  // namespace darkling

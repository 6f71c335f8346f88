// The terms of COCO's object keypoint similarity (OKS), which both the loss and the score use.
#pragma once

#include "geometry/instance.hpp"

namespace darkling {

inline Index labelled_count(const Instance& label) {
  return std::ranges::count_if(label.keypoints, [](const Keypoint& one) { return one.score > 0; });
}

/// The squared distance at which a keypoint's similarity is 1/e.
inline double tolerance_of(const Instance& label, float sigma) {
  return 8 * square(double{sigma}) * (label.area > 0 ? label.area : label.box.area());
}

}  // namespace darkling

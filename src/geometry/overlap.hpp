// How upright boxes overlap: IoU, and the distance term of DIoU.
#pragma once

#include <algorithm>

#include "geometry/instance.hpp"

namespace darkling {

inline float intersection(const CentredBox& a, const CentredBox& b) {
  const float width = std::min(a.right(), b.right()) - std::max(a.left(), b.left());
  const float height = std::min(a.bottom(), b.bottom()) - std::max(a.top(), b.top());
  return width > 0 && height > 0 ? width * height : 0;
}

inline float iou(const CentredBox& a, const CentredBox& b) {
  const float common = intersection(a, b);
  return common > 0 ? common / (a.area() + b.area() - common) : 0;
}

inline CentredBox enclosing(const CentredBox& a, const CentredBox& b) {
  return CentredBox::from_edges(std::min(a.left(), b.left()), std::min(a.top(), b.top()),
                                std::max(a.right(), b.right()), std::max(a.bottom(), b.bottom()));
}

/// The squared distance between the centres, over the squared diagonal of the enclosing box.
inline float relative_distance(const CentredBox& a, const CentredBox& b) {
  const CentredBox hull = enclosing(a, b);
  const float diagonal = square(hull.width) + square(hull.height);
  return diagonal > 0 ? (square(a.x - b.x) + square(a.y - b.y)) / diagonal : 0;
}

}  // namespace darkling

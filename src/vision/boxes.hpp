#pragma once

#include <algorithm>

#include "base/numbers.hpp"
#include "darkling/image.hpp"

namespace darkling {

/// Centre and size, as fractions of a picture.
struct CentredBox {
  float x = 0;
  float y = 0;
  float width = 0;
  float height = 0;

  static CentredBox from_edges(float left, float top, float right, float bottom) {
    return {(left + right) / 2, (top + bottom) / 2, right - left, bottom - top};
  }

  float left() const { return x - width / 2; }
  float right() const { return x + width / 2; }
  float top() const { return y - height / 2; }
  float bottom() const { return y + height / 2; }
  float area() const { return width * height; }

  CentredBox clipped(float low_x = 0, float low_y = 0, float high_x = 1, float high_y = 1) const {
    if (left() >= low_x && top() >= low_y && right() <= high_x && bottom() <= high_y) return *this;
    return from_edges(std::clamp(left(), low_x, high_x), std::clamp(top(), low_y, high_y),
                      std::clamp(right(), low_x, high_x), std::clamp(bottom(), low_y, high_y));
  }

  Box unclipped_in_pixels(Size picture) const {
    const auto across = static_cast<float>(picture.width);
    const auto down = static_cast<float>(picture.height);
    return {left() * across, top() * down, width * across, height * down};
  }

  /// Clipped to the picture.
  Box in_pixels(Size picture) const {
    const auto pixels = [](float fraction, int side) {
      return std::clamp(fraction, 0.0f, 1.0f) * static_cast<float>(side);
    };
    const float x0 = pixels(left(), picture.width);
    const float y0 = pixels(top(), picture.height);
    return {x0, y0, pixels(right(), picture.width) - x0, pixels(bottom(), picture.height) - y0};
  }
};

struct LabelledBox {
  int class_id = 0;
  CentredBox box;
  Index identity = 0;  // Tells the objects of a data set apart.
};

struct ScoredBox {
  int class_id = 0;
  CentredBox box;
  float score = 0;
};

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

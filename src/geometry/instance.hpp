// Boxes, outlines and instances: what labels and results are made of.
#pragma once

#include <algorithm>
#include <tuple>
#include <vector>

#include "base/numbers.hpp"
#include "darkling/image.hpp"
#include "darkling/shapes.hpp"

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

  static CentredBox from(const Box& box) {
    return {box.left + box.width / 2, box.top + box.height / 2, box.width, box.height};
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

using Polygon = std::vector<Vertex>;

/// A piece of an object's outline.
struct Ring {
  Polygon corners;
  bool is_hole = false;

  static auto fields(auto& self) { return std::tie(self.corners, self.is_hole); }
};

/// An object in a picture, as a label or as a result, in fractions of it. A picture's class is one without a box.
struct Instance {
  int class_id = 0;
  CentredBox box;
  float score = 1;
  Index identity = 0;                    // Tells the objects of a data set apart.
  bool crowd = false;                    // Many objects that are not labelled one by one.
  std::vector<Ring> outline = {};        // Of a label, or the corners of a rotated box.
  std::vector<Keypoint> keypoints = {};  // A label's scores are COCO's: 0 not labelled, 1 hidden, 2 visible.
  float area = 0;                        // If the label states one, for scoring keypoints.
  Mask mask = {};                        // In pixels.
  bool difficult = false;                // As in Pascal VOC: it is learned, but need not be found.

  /// Whether a score takes no notice of it.
  bool is_optional() const { return crowd || difficult; }

  static auto fields(auto& self) {
    return std::tie(self.class_id, self.box, self.score, self.identity, self.crowd, self.outline, self.keypoints,
                    self.area, self.mask.picture, self.mask.runs, self.difficult);
  }
};

/// What a network should answer: instances for a detector, else one value per output.
struct Truth {
  std::vector<Instance> instances;
  std::vector<float> values;
  Size picture = {};  // In evaluation.
};

}  // namespace darkling

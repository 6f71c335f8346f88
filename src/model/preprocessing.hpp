// How a picture becomes a network's input. The defaults are Darknet's.
#pragma once

#include <algorithm>
#include <optional>
#include <vector>

#include "darkling/image.hpp"

namespace darkling {

/// How a picture of other proportions is brought to the input's size.
enum class Fitting { stretch, letterbox, centre_crop };

/// Where a letterbox has its margins.
enum class Margins {
  darknet,  // On both sides. The picture's size is rounded down, and boxes are mapped as if the margins were equal.
  centred,  // On both sides. The size is rounded.
  after,    // At the right and the bottom. The size is rounded down.
};

/// When a detector cuts pictures into tiles by itself.
struct Tiling {
  static constexpr float kLeastScale = 0.01f;
  static constexpr float kMostScale = 4;
  static constexpr int kLeastSide = 32;

  /// Pixels of the input to one of a picture. If it is above 0, every picture is shown at this scale, in place of being
  /// fitted, and in as many tiles as that takes.
  float scale = 0;
  /// Else a picture that is larger than a square of this side may hold many scenes like those that were learnt,
  int above = 0;
  Size usual_picture = {};  // which were about this large.

  bool is_sound() const {
    return (scale == 0 || (scale >= kLeastScale && scale <= kMostScale)) &&
           (above == 0 || std::min(usual_picture.width, usual_picture.height) >= kLeastSide);
  }
  bool may_cut(Size picture) const {
    return scale > 0 || (above > 0 && 1.0 * picture.width * picture.height > 1.0 * above * above);
  }
};

struct Preprocessing {
  Fitting fit = Fitting::stretch;
  float fill = 0.5f;  // The grey of a letterbox's margins, from 0 to 1.
  Margins margins = Margins::darknet;
  bool align_corners = true;  // Bilinear resizing maps the corner pixels' centres onto each other, and else the edges.

  // Then, in this order:
  bool bgr = false;
  float range = 1;                    // What white becomes.
  std::vector<float> mean = {};       // By channel. Empty for 0.
  std::vector<float> deviation = {};  // By channel. Empty for 1.

  /// Before all that, 16-bit and float pictures are brought to bytes by this.
  std::optional<ValueRange> value_range = {};
  Tiling tiling = {};

  /// Whether the input is plain RGB from 0 to 1.
  bool keeps_values() const { return !bgr && range == 1 && mean.empty() && deviation.empty(); }
};

}  // namespace darkling

// How a picture becomes a network's input. The defaults are Darknet's.
#pragma once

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

  /// Whether the input is plain RGB from 0 to 1.
  bool keeps_values() const { return !bgr && range == 1 && mean.empty() && deviation.empty(); }
};

}  // namespace darkling

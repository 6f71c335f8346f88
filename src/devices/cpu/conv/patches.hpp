#pragma once

#include "devices/cpu/conv/filters.hpp"

namespace darkling::cpu {

/// Stands in for im2col: a table [run][pixel] of pointers to the input that each output pixel reads. A run is one tap,
/// with padding pointing at zeros. In a thin, dense input it is a whole row of taps, since single taps would be too
/// short a loop; such a run is copied where it crosses the border.
class Patches {
 public:
  Patches(const Window& window, const View& in, Shape out, Range pixels, Scratch scratch, const float* zeros);

  /// For up to `pixels` output pixels of one group.
  /// Whether the patches are the input's own pixels, evenly spaced.
  static bool are_pixels(const Window& window, const View& in, Shape out);
  static ScratchSize scratch(const FilterLayout& layout, Index pixels);
  /// The most output pixels whose table stays small.
  static Index most_pixels(const FilterLayout& layout);

  const float* const* table() const { return scratch_.pointers; }
  Index pixels() const { return pixels_; }
  int runs() const { return window_.taps() / taps_per_run_; }
  int depth() const { return taps_per_run_ * in_.channels; }

 private:
  void point_along_row(Index n, int y, Range xs, const float** entries);
  const float* border_run(const float* row, int column);

  const Window& window_;
  const View& in_;
  Index pixels_;
  int taps_per_run_;
  Scratch scratch_;
  const float* zeros_;
};

}  // namespace darkling::cpu

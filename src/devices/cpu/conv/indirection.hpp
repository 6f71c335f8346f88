// The indirection buffer that stands in for im2col.
#pragma once

#include "devices/cpu/conv/filters.hpp"

namespace darkling::cpu {

/// A table [run][pixel] of pointers to the input that each output pixel reads. A run is one tap, with padding pointing
/// at `zeros`, which hold a zero as the input codes it. In a thin, dense input it is a whole row of taps, since single
/// taps would be too short a loop; such a run is copied where it crosses the border.
class Indirection {
 public:
  Indirection(const Window& window, const View& in, Shape out, Range pixels, Scratch scratch, const float* zeros);

  /// Whether the patches are the input's own pixels, evenly spaced.
  static bool are_pixels(const Window& window, const View& in, Shape out);
  /// For up to `pixels` output pixels, of an input with `words` words in a pixel.
  static ScratchSize scratch(int words, int taps, Index pixels);
  /// The most output pixels whose table stays small.
  static Index most_pixels(const FilterLayout& layout);

  /// Rounds the patches into `room`, and points the table at that.
  void encode(const Kernels& kernels, const Coding& coding, float* room);

  const float* const* table() const { return scratch_.pointers; }
  Index pixels() const { return pixels_; }
  int runs() const { return window_.taps() / taps_per_run_; }
  int depth() const { return depth_; }

 private:
  void point_along_row(Index n, int y, Range xs, const float** entries);
  const float* border_run(const float* row, int column);

  const Window& window_;
  View in_;
  Index pixels_;
  int taps_per_run_;
  int depth_;
  bool are_pixels_;
  Scratch scratch_;
  const float* zeros_;
};

}  // namespace darkling::cpu

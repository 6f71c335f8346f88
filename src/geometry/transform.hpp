// Crops, letterboxes and flips, as maps between coordinates.
#pragma once

#include "geometry/instance.hpp"
#include "image/resample.hpp"

namespace darkling {

/// A window on a picture, which may reach past its edges. It moves pixels and instances alike.
struct Transform {
  /// In any one unit, usually pixels of the picture.
  struct Axis {
    float start = 0;  // Of the window.
    float span = 1;
    float side = 1;  // Of the picture.
    bool mirrored = false;

    /// From a fraction of the picture to one of the window, and back.
    float apply(float fraction) const;
    float undo(float fraction) const;
    /// For showing the window on `cells` cells, from cell `first` on. The unit must be pixels.
    Ramp ramp(int cells, int first = 0) const;
  };

  Axis x;
  Axis y;

  /// What fit_picture() shows.
  static Transform fitting(Size picture, Size input, const Preprocessing& preprocessing);
  static Transform crop(int left, int top, Size part, Size picture);
  /// A window of one pixel, of which a fraction is a count of pixels.
  static Transform to_pixels(Size picture) { return crop(0, 0, {1, 1}, picture); }
  static Transform shift(float right, float down) { return {{-right}, {-down}}; }

  /// Neither clips.
  Instance apply(Instance instance) const;
  Instance undo(Instance instance) const;
  CentredBox undo(const CentredBox& box) const;
};

}  // namespace darkling

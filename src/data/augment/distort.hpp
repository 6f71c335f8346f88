// Changes to a picture's pixels that leave its geometry alone.
#pragma once

#include "base/random.hpp"
#include "image/resample.hpp"
#include "model/recipe.hpp"

namespace darkling {

struct ColourChange {
  float hue = 0;  // A fraction of the circle.
  float saturation = 1;
  float exposure = 1;

  static ColourChange draw(const Augmentation& settings, Random& random) {
    return {random.uniform(-settings.hue, settings.hue), random.factor(settings.saturation),
            random.factor(settings.exposure)};
  }
};

void change_colour(const Canvas& canvas, ColourChange change);

/// Gaussian, over an odd number of pixels, with OpenCV's width for that size.
void blur(const Canvas& canvas, int size);

/// As Darknet's does, it only brightens. The deviation is in steps of 1/255.
void add_noise(const Canvas& canvas, float deviation, Random& random);

/// to = (1 − share)·to + share·from.
void mix_into(const Canvas& from, float share, const Canvas& to);

}  // namespace darkling

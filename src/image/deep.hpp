// 16-bit and float pictures, and their way to bytes.
#pragma once

#include "image/value_range.hpp"

namespace darkling {

struct DeepSamples {
  Size size;
  int channels = 1;
  std::vector<float> values;  // Upright, and laid out as an Image's pixels.
  float opaque = 0;           // The top of the fourth channel if that is opacity. Otherwise it is data like the others.
  ValueSpread spread = {};

  ValueRange shown = {};       // What the pixels of its Image were scaled by,
  std::uint32_t checksum = 0;  // and what they were then.
};

/// Makes room for the values of a picture that is about to be decoded, within the limits on pictures and memory.
DeepSamples allocate_samples(std::int64_t width, std::int64_t height, int channels);

/// Scaled by the range assumed from its own values, which it keeps. `depth` is their count, if the file states that.
Image to_image(DeepSamples samples, int channels, std::optional<float> depth = {});

/// A picture that has deep samples, as plain bytes in another range.
Image rescaled(ImageView image, ValueRange range);

/// Gives `part`, which was cut from `whole` at this place, its share of the deep samples.
void crop_samples(ImageView whole, int left, int top, Image& part);

}  // namespace darkling

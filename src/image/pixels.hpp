// Operations on pictures of bytes.
#pragma once

#include "base/numbers.hpp"
#include "darkling/image.hpp"

namespace darkling {

template <class AnyImage>
auto* pixel_at(AnyImage& image, int x, int y) {
  return image.pixels.data() + (Index{y} * image.width + x) * image.channels;
}

/// That of BT.601, in 256ths.
inline std::uint8_t luma_of(const std::uint8_t* rgb) {
  return static_cast<std::uint8_t>((77 * rgb[0] + 150 * rgb[1] + 29 * rgb[2]) >> 8);
}

/// Without any deep samples.
inline Image copy_of(ImageView image) {
  return {image.width, image.height, image.channels, {image.pixels.begin(), image.pixels.end()}};
}

void require_channels(int channels);
/// For pictures that a caller has filled in.
void require_valid(ImageView image);

/// What is transparent gets a plain ground, and alpha is added as opaque. Grey is repeated, or mixed as Darknet mixes
/// it.
Image with_channels(Image image, int channels);

/// Undoes an EXIF orientation.
Image upright(Image image, int orientation);
DeepSamples upright(DeepSamples samples, int orientation);

/// For looking at: averages when it shrinks, and repeats pixels when it enlarges.
Image scaled(const Image& image, Size size);

/// Copies the part that fits. Both have the same channels.
void paste(const Image& from, Image& to, int left, int top);

}  // namespace darkling

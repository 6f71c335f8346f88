// Operations on pictures of bytes.
#pragma once

#include "base/numbers.hpp"
#include "darkling/image.hpp"

namespace darkling {

template <class AnyImage>
auto* pixel_at(AnyImage& image, int x, int y) {
  return image.pixels.data() + (Index{y} * image.width + x) * image.channels;
}

/// For pictures that a caller has filled in.
void require_valid(ImageView image);

/// Alpha is dropped, or added as opaque. Grey is repeated, or mixed as Darknet mixes it.
Image with_channels(Image image, int channels);

/// Undoes an EXIF orientation.
Image upright(Image image, int orientation);

/// For looking at: averages when it shrinks, and repeats pixels when it enlarges.
Image scaled(const Image& image, Size size);

/// Copies the part that fits. Both have the same channels.
void paste(const Image& from, Image& to, int left, int top);

}  // namespace darkling

// Darknet's pictures: planes of floats from 0 to 1.
#pragma once

#include <darkling/image.hpp>

namespace darkling::compat {

struct PlanesView {
  Size size;
  int channels;
  const float* data;

  std::size_t area() const { return static_cast<std::size_t>(size.width) * size.height; }
  const float* row(int channel, int y) const {
    return data + channel * area() + static_cast<std::size_t>(y) * size.width;
  }
};

struct Planes {
  Size size;
  int channels;
  std::vector<float> values;

  Planes(Size size, int channels, float fill = 0);

  operator PlanesView() const { return {size, channels, values.data()}; }
  float* row(int channel, int y) {
    return values.data() + (static_cast<std::size_t>(channel) * size.height + y) * size.width;
  }
};

/// From interleaved bytes without gaps.
void unpack_bytes(const std::uint8_t* bytes, std::size_t area, int channels, float* planes);
Planes to_planes(const Image& image);

/// Bilinear, with aligned corners.
Planes stretched(PlanesView from, Size size);
Planes letterboxed(PlanesView from, Size size);
/// Beyond the edges, they are repeated.
Planes cropped(PlanesView from, int left, int top, Size size);

}  // namespace darkling::compat

#include "common/planes.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <darkling/error.hpp>

namespace darkling::compat {
namespace {

std::size_t count_values(Size size, int channels) {
  constexpr double kMostValues = 2e9;
  if (size.width < 1 || size.height < 1 || channels < 1 || 1.0 * size.width * size.height * channels > kMostValues)
    throw Error(fmt::format("a picture of {}x{}x{} was given; each side must be at least 1, and the whole under 2e9",
                            size.width, size.height, channels));
  return static_cast<std::size_t>(size.width) * size.height * channels;
}

void require_pixels(PlanesView picture) {
  count_values(picture.size, picture.channels);
  if (picture.data == nullptr) throw Error("a picture without data was given");
}

struct Tap {
  int before;
  int after;
  float share;
};

std::vector<Tap> taps_along(int from, int to) {
  std::vector<Tap> taps(to);
  const float step = to > 1 ? static_cast<float>(from - 1) / static_cast<float>(to - 1) : 0;
  for (int i = 0; i < to; ++i) {
    const float place = static_cast<float>(i) * step;
    const int before = std::min(static_cast<int>(place), from - 1);
    taps[i] = {before, std::min(before + 1, from - 1), place - static_cast<float>(before)};
  }
  return taps;
}

}  // namespace

Planes::Planes(Size size, int channels, float fill)
    : size(size), channels(channels), values(count_values(size, channels), fill) {}

void unpack_bytes(const std::uint8_t* bytes, std::size_t area, int channels, float* planes) {
  for (int c = 0; c < channels; ++c) {
    for (std::size_t i = 0; i < area; ++i) planes[c * area + i] = static_cast<float>(bytes[i * channels + c]) / 255;
  }
}

Planes to_planes(const Image& image) {
  Planes planes({image.width, image.height}, image.channels);
  unpack_bytes(image.pixels.data(), PlanesView(planes).area(), image.channels, planes.values.data());
  return planes;
}

Planes stretched(PlanesView from, Size size) {
  require_pixels(from);
  Planes to(size, from.channels);
  const std::vector<Tap> across = taps_along(from.size.width, size.width);
  const std::vector<Tap> down = taps_along(from.size.height, size.height);
  const auto mix = [](float a, float b, float share) { return a + share * (b - a); };
  float* next = to.values.data();
  for (int c = 0; c < from.channels; ++c) {
    for (const Tap y : down) {
      const float* upper = from.row(c, y.before);
      const float* lower = from.row(c, y.after);
      for (const Tap x : across)
        *next++ =
            mix(mix(upper[x.before], upper[x.after], x.share), mix(lower[x.before], lower[x.after], x.share), y.share);
    }
  }
  return to;
}

Planes letterboxed(PlanesView from, Size size) {
  require_pixels(from);
  Planes to(size, from.channels, 0.5f);
  const auto scaled = [](std::int64_t side, int wanted, int had) {
    return std::max(1, static_cast<int>(side * wanted / had));
  };
  const bool fills_width = std::int64_t{size.width} * from.size.height < std::int64_t{size.height} * from.size.width;
  Planes inner =
      stretched(from, fills_width ? Size{size.width, scaled(from.size.height, size.width, from.size.width)}
                                  : Size{scaled(from.size.width, size.height, from.size.height), size.height});
  for (int c = 0; c < from.channels; ++c) {
    for (int y = 0; y < inner.size.height; ++y)
      std::copy_n(inner.row(c, y), inner.size.width,
                  to.row(c, y + (size.height - inner.size.height) / 2) + (size.width - inner.size.width) / 2);
  }
  return to;
}

Planes cropped(PlanesView from, int left, int top, Size size) {
  require_pixels(from);
  Planes to(size, from.channels);
  const auto inside = [](std::int64_t place, int length) {
    return static_cast<int>(std::clamp<std::int64_t>(place, 0, length - 1));
  };
  for (int c = 0; c < from.channels; ++c) {
    for (int y = 0; y < size.height; ++y) {
      const float* row = from.row(c, inside(std::int64_t{top} + y, from.size.height));
      for (int x = 0; x < size.width; ++x) to.row(c, y)[x] = row[inside(std::int64_t{left} + x, from.size.width)];
    }
  }
  return to;
}

}  // namespace darkling::compat

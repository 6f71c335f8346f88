#include "image/pixels.hpp"

#include <array>
#include <cmath>

#include "base/error.hpp"
#include "image/codecs.hpp"
#include "image/deep.hpp"
#include "image/transparency.hpp"

namespace darkling {
namespace {

bool is_turned(int orientation) { return orientation >= 2 && orientation <= 8; }

/// Also gives `size` its upright sides.
template <class Sample>
std::vector<Sample> turned(const std::vector<Sample>& stored, Size& size, int channels, int orientation) {
  const bool swap_axes = orientation >= 5;
  const bool mirror_x = orientation == 2 || orientation == 3 || orientation == 7 || orientation == 8;
  const bool mirror_y = orientation == 3 || orientation == 4 || orientation == 6 || orientation == 7;
  const auto [width, height] = size;
  if (swap_axes) size = {height, width};
  require_room_for_picture(width, height, channels * int{sizeof(Sample)});
  std::vector<Sample> result(stored.size());
  Sample* to = result.data();
  for (int y = 0; y < size.height; ++y) {
    for (int x = 0; x < size.width; ++x) {
      const Index column = swap_axes ? y : x;
      const Index row = swap_axes ? x : y;
      const Index from = (mirror_y ? height - 1 - row : row) * width + (mirror_x ? width - 1 - column : column);
      to = std::copy_n(&stored[from * channels], channels, to);
    }
  }
  return result;
}

}  // namespace

void require_channels(int channels) {
  if (channels != 1 && channels != 3 && channels != 4) fail("pictures have 1, 3 or 4 channels, not {}", channels);
}

void require_valid(ImageView image) {
  require_channels(image.channels);
  if (image.width < 1 || image.height < 1 || image.pixels.size() % image.channels != 0 ||
      std::ssize(image.pixels) / image.channels != Index{image.width} * image.height) {
    fail("a picture of {}x{}x{} holds {} bytes; it needs one for each channel of at least one pixel", image.width,
         image.height, image.channels, image.pixels.size());
  }
}

Image with_channels(Image image, int channels) {
  require_channels(channels);
  if (image.channels == channels) return image;
  if (image.channels == 4) fill_transparent_ground(image);
  Image result = allocate_image(image.width, image.height, channels);
  const std::uint8_t* from = image.pixels.data();
  for (auto to = result.pixels.begin(); to != result.pixels.end(); to += channels, from += image.channels) {
    if (channels == 1) {
      *to = luma_of(from);
      continue;
    }
    for (int c = 0; c < 3; ++c) to[c] = from[image.channels == 1 ? 0 : c];
    if (channels == 4) to[3] = 255;
  }
  return result;
}

Image upright(Image image, int orientation) {
  if (!is_turned(orientation)) return image;
  Size size = {image.width, image.height};
  std::vector<std::uint8_t> pixels = turned(image.pixels, size, image.channels, orientation);
  return {size.width, size.height, image.channels, std::move(pixels)};
}

DeepSamples upright(DeepSamples samples, int orientation) {
  if (is_turned(orientation)) samples.values = turned(samples.values, samples.size, samples.channels, orientation);
  return samples;
}

Image scaled(const Image& image, Size size) {
  Image result = allocate_image(size.width, size.height, image.channels);
  const auto source = [](int index, int cells, int source_cells) {
    const Range range = Range{0, source_cells}.part(index, cells);
    return Range{range.begin, std::max(range.end, range.begin + 1)};
  };
  for (int y = 0; y < size.height; ++y) {
    const Range rows = source(y, size.height, image.height);
    for (int x = 0; x < size.width; ++x) {
      const Range columns = source(x, size.width, image.width);
      std::array<Index, 4> sums{};
      for (Index row = rows.begin; row < rows.end; ++row) {
        const std::uint8_t* from = pixel_at(image, static_cast<int>(columns.begin), static_cast<int>(row));
        for (Index i = 0; i < columns.size() * image.channels; ++i) sums[i % image.channels] += from[i];
      }
      for (int c = 0; c < image.channels; ++c)
        pixel_at(result, x, y)[c] = static_cast<std::uint8_t>(sums[c] / (rows.size() * columns.size()));
    }
  }
  return result;
}

void paste(const Image& from, Image& to, int left, int top) {
  for (int y = 0; y < std::min(from.height, to.height - top); ++y) {
    std::copy_n(pixel_at(from, 0, y), std::min(from.width, to.width - left) * from.channels,
                pixel_at(to, left, top + y));
  }
}

Image crop(ImageView image, const Box& box) {
  require_valid(image);
  const auto touched = [](float start, float length, int side) {
    // These two give the limit for a NaN.
    const auto within = [](double place, Index low, Index high) {
      return static_cast<Index>(std::fmin(std::fmax(place, low), high));
    };
    const Index first = within(std::floor(start), 0, side - 1);
    return Range{first, within(std::ceil(start + length), first + 1, side)};
  };
  const Range columns = touched(box.left, box.width, image.width);
  const Range rows = touched(box.top, box.height, image.height);
  Image part = allocate_image(columns.size(), rows.size(), image.channels);
  for (int y = 0; y < part.height; ++y)
    std::copy_n(pixel_at(image, static_cast<int>(columns.begin), static_cast<int>(rows.begin) + y),
                columns.size() * image.channels, pixel_at(part, 0, y));
  if (image.deep != nullptr) crop_samples(image, static_cast<int>(columns.begin), static_cast<int>(rows.begin), part);
  return part;
}

}  // namespace darkling

#include "image/deep.hpp"

#include <zlib.h>

#include <cmath>

#include "base/error.hpp"
#include "image/codecs.hpp"
#include "image/pixels.hpp"
#include "platform/machine.hpp"

namespace darkling {
namespace {

std::uint32_t checksum_of(ImageView image) { return crc32_z(0, image.pixels.data(), image.pixels.size()); }

/// Opacity has the top of a number's type, and is mostly that or 0. A fourth band, such as infrared, is not.
float find_opaque(const DeepSamples& samples) {
  if (samples.channels != 4) return 0;
  float top = 0;
  for (std::size_t i = 3; i < samples.values.size(); i += 4) top = std::fmax(top, samples.values[i]);
  if (top != 1 && top != 255 && top != 65535) return 0;
  std::size_t at_ends = 0;
  for (std::size_t i = 3; i < samples.values.size(); i += 4)
    at_ends += samples.values[i] == 0 || samples.values[i] == top ? 1 : 0;
  return 2 * at_ends >= samples.values.size() / 4 ? top : 0;
}

/// In 256 equal steps, so that a range of 0 to 2ⁿ keeps the top eight of n bits. NaN is black.
std::uint8_t level_of(float value, ValueRange range) {
  const float level = (value - range.black) * (256 / (range.white - range.black));
  return static_cast<std::uint8_t>(level > 0 ? std::min(level, 255.0f) : 0);
}

Image to_levels(const DeepSamples& samples, ValueRange range, int channels) {
  Image image = allocate_image(samples.size.width, samples.size.height, samples.channels);
  std::ranges::transform(samples.values, image.pixels.begin(), [=](float value) { return level_of(value, range); });
  for (std::size_t i = 3; samples.opaque > 0 && i < image.pixels.size(); i += 4)
    image.pixels[i] = level_of(samples.values[i], {0, samples.opaque});
  return with_channels(std::move(image), channels);
}

void attach(DeepSamples samples, Image& image) {
  samples.checksum = checksum_of(image);
  image.deep = std::make_shared<const DeepSamples>(std::move(samples));
}

bool is_as_scaled(ImageView image) {
  return Size{image.width, image.height} == image.deep->size && checksum_of(image) == image.deep->checksum;
}

}  // namespace

DeepSamples allocate_samples(std::int64_t width, std::int64_t height, int channels) {
  require_room_for_picture(width, height, channels * int{sizeof(float) + 1});
  return {{static_cast<int>(width), static_cast<int>(height)}, channels, std::vector<float>(width * height * channels)};
}

Image to_image(DeepSamples samples, int channels, std::optional<float> depth) {
  // Rasters mark what has no data with the ends of float's range.
  constexpr float kLargestValue = 1e30f;
  std::ranges::replace_if(
      samples.values, [](float value) { return std::abs(value) > kLargestValue; }, NAN);
  samples.opaque = find_opaque(samples);
  samples.spread = measure_spread(samples);
  samples.spread.depth = depth.value_or(samples.spread.depth);
  samples.shown = assumed_range({&samples.spread, 1});
  Image image = to_levels(samples, samples.shown, channels);
  attach(std::move(samples), image);
  return image;
}

Image image_from_samples(Size size, int channels, std::vector<float> samples) {
  require_channels(channels);
  if (size.width < 1 || size.height < 1 || samples.size() % channels != 0 ||
      std::ssize(samples) / channels != Index{size.width} * size.height) {
    fail("a picture of {}x{}x{} holds {} values; it needs one for each channel of at least one pixel", size.width,
         size.height, channels, samples.size());
  }
  return to_image({size, channels, std::move(samples)}, channels);
}

Image rescaled(ImageView image, ValueRange range) {
  if (!(range.black < range.white))
    fail("the range runs from {} to {}; black must be below white", range.black, range.white);
  if (range == image.deep->shown) return copy_of(image);
  if (!is_as_scaled(image)) {
    fail(
        "the pixels of a 16-bit or float picture have been changed, but must be scaled anew, from {:g} to {:g}; call "
        "in_range() before changing them",
        range.black, range.white);
  }
  return to_levels(*image.deep, range, image.channels);
}

Image in_range(Image image, std::optional<ValueRange> range) {
  if (image.deep && range) return rescaled(image, *range);
  image.deep.reset();
  return image;
}

void crop_samples(ImageView whole, int left, int top, Image& part) {
  const DeepSamples& from = *whole.deep;
  DeepSamples own = {{}, from.channels, {}, from.opaque, from.spread, from.shown};
  // A part of a changed picture gets no values, so that it is refused wherever the whole would be.
  if (is_as_scaled(whole)) own.size = {part.width, part.height};
  for (Index y = top; y < top + own.size.height; ++y) {
    const auto row = from.values.begin() + (y * whole.width + left) * from.channels;
    own.values.insert(own.values.end(), row, row + Index{part.width} * from.channels);
  }
  attach(std::move(own), part);
}

}  // namespace darkling

// Pictures from Python: arrays of any strides, the bytes of a file, or its path.
#pragma once

#include "bindings.hpp"

namespace darkling::python {

using Pixels = nb::ndarray<const std::uint8_t, nb::ndim<3>, nb::device::cpu>;
using OwnedPixels = nb::ndarray<nb::numpy, std::uint8_t>;
using Samples = nb::ndarray<const float, nb::ndim<3>, nb::c_contig, nb::device::cpu>;
using Picture = std::variant<Pixels, Samples, nb::bytes, Path>;

inline void require_within_limits(const auto& array) {
  constexpr std::size_t kMostPixels = 500'000'000;
  if (array.shape(0) * array.shape(1) > kMostPixels || array.shape(2) > 4)
    throw Error("the picture is over the limit of 500 megapixels, or of 4 channels");
}

inline Image from_samples(const Samples& array, bool bgr) {
  require_within_limits(array);
  const std::size_t channels = array.shape(2);
  std::vector<float> values(array.data(), array.data() + array.size());
  for (std::size_t i = 0; bgr && channels >= 3 && i < values.size(); i += channels) std::swap(values[i], values[i + 2]);
  return image_from_samples({static_cast<int>(array.shape(1)), static_cast<int>(array.shape(0))},
                            static_cast<int>(channels), std::move(values));
}

/// The memory is reused, so that a copy causes no page faults.
inline Image& converted_image() {
  thread_local Image image;
  return image;
}

/// Valid until this thread's next call.
inline const Image& to_image(const Picture& picture, bool bgr, int channels) {
  Image& image = converted_image();
  if (const auto* path = std::get_if<Path>(&picture)) return image = load_image(*path, channels == 4 ? 4 : 3);
  if (const auto* bytes = std::get_if<nb::bytes>(&picture))
    return image = decode_image({bytes->c_str(), bytes->size()}, channels == 4 ? 4 : 3);
  if (const auto* samples = std::get_if<Samples>(&picture)) return image = from_samples(*samples, bgr);
  const auto& array = std::get<Pixels>(picture);
  require_within_limits(array);
  image.deep.reset();
  image.height = static_cast<int>(array.shape(0));
  image.width = static_cast<int>(array.shape(1));
  image.channels = static_cast<int>(array.shape(2));
  image.pixels.resize(array.size());
  const bool swaps = bgr && image.channels >= 3;
  const std::int64_t width = image.width;
  const std::int64_t depth = image.channels;
  const std::int64_t across = array.stride(1);
  for (std::int64_t y = 0; y < image.height; ++y) {
    const std::uint8_t* from = array.data() + y * array.stride(0);
    std::uint8_t* to = image.pixels.data() + y * width * depth;
    if (!swaps && across == depth && array.stride(2) == 1) {
      std::copy_n(from, width * depth, to);
      continue;
    }
    for (std::int64_t c = 0; c < depth; ++c) {
      const std::uint8_t* plane = from + (swaps && c < 3 ? 2 - c : c) * array.stride(2);
      for (std::int64_t x = 0; x < width; ++x) to[x * depth + c] = plane[x * across];
    }
  }
  return image;
}

/// Copies only what is not laid out as the library needs it.
inline ImageView to_view(const Picture& picture, bool bgr, int channels) {
  const auto* array = std::get_if<Pixels>(&picture);
  if (array == nullptr || bgr || array->size() > std::numeric_limits<int>::max())
    return to_image(picture, bgr, channels);
  const auto side = [&](int axis) { return static_cast<int>(array->shape(axis)); };
  const bool has_gaps =
      array->stride(2) != 1 || array->stride(1) != side(2) || array->stride(0) != std::int64_t{side(1)} * side(2);
  if (has_gaps) return to_image(picture, bgr, channels);
  return {side(1), side(0), side(2), {array->data(), array->size()}};
}

/// Gives the range for the 16-bit or float picture at a place in a batch.
using RangeFinder = std::function<ValueRange(std::size_t)>;

/// Calls use(views). All but the last picture are copied if they have to be converted, since to_image() holds only one.
auto with_views(const std::vector<Picture>& pictures, bool bgr, int channels, const RangeFinder& find_range,
                const auto& use) {
  std::vector<Image> copies(pictures.size());
  std::vector<ImageView> views;
  const nb::gil_scoped_release release;
  for (std::size_t i = 0; i < pictures.size(); ++i) {
    ImageView& view = views.emplace_back(to_view(pictures[i], bgr, channels));
    const auto* array = std::get_if<Pixels>(&pictures[i]);
    const bool is_callers = array != nullptr && array->data() == view.pixels.data();
    if (is_callers || (view.deep == nullptr && i + 1 == pictures.size())) continue;
    copies[i] = converted_image();
    if (copies[i].deep) {
      const ValueRange range = find_range(i);
      copies[i] = in_range(std::move(copies[i]), range);
    }
    view = copies[i];
  }
  return use(views);
}

inline OwnedPixels to_array(Image image) {
  const auto side = [](int length) { return static_cast<std::size_t>(length); };
  return to_array<std::uint8_t>(std::move(image.pixels), {side(image.height), side(image.width), side(image.channels)});
}

}  // namespace darkling::python

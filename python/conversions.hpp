// Between the public API and the plain tuples and arrays that cross to Python.
#pragma once

#include <nanobind/nanobind.h>
#include <nanobind/ndarray.h>
#include <nanobind/stl/filesystem.h>
#include <nanobind/stl/map.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/tuple.h>
#include <nanobind/stl/variant.h>
#include <nanobind/stl/vector.h>

#include <algorithm>
#include <darkling/darkling.hpp>

namespace darkling::python {

namespace nb = nanobind;
using Path = std::filesystem::path;
using Pixels = nb::ndarray<const std::uint8_t, nb::ndim<3>, nb::device::cpu>;
using Picture = std::variant<Pixels, nb::bytes, Path>;
using Points = std::vector<std::pair<float, float>>;
using Keypoints = std::vector<std::tuple<float, float, float>>;
/// The width and height of its picture, and its runs as they lie in memory.
using PackedMask = std::tuple<int, int, nb::bytes>;
using Found = std::tuple<int, float, float, float, float, float, std::optional<PackedMask>, Points, Keypoints, int>;
using Labelled = std::vector<std::pair<std::string, Found>>;
using Sides = std::optional<std::pair<int, int>>;
using DeviceChoice = std::tuple<std::string, int, Precision>;

/// Names and paths from users' files need not be valid UTF-8.
inline nb::str to_text(std::string_view bytes) {
  return nb::steal<nb::str>(PyUnicode_DecodeUTF8(bytes.data(), static_cast<Py_ssize_t>(bytes.size()), "replace"));
}

auto without_gil(const auto& work) {
  const nb::gil_scoped_release release;
  return work();
}

/// It borrows the function, which outlives the call that it was passed to.
inline MessageHandler to_handler(nb::handle function) {
  return [function](const Message& message) {
    const nb::gil_scoped_acquire acquire;
    function(to_text(message.level == Message::Level::warning ? "warning: " + message.text : message.text));
  };
}

inline Device open_device(const DeviceChoice& choice) {
  return Device(std::get<0>(choice), std::get<1>(choice), std::get<2>(choice));
}
inline std::optional<Size> to_size(const Sides& sides) {
  return sides ? std::optional(Size{sides->first, sides->second}) : std::nullopt;
}

/// Valid until this thread's next call. The memory is reused, so that a copy causes no page faults.
inline const Image& to_image(const Picture& picture, bool bgr, int channels) {
  thread_local Image image;
  if (const auto* path = std::get_if<Path>(&picture)) return image = load_image(*path, channels == 4 ? 4 : 3);
  if (const auto* bytes = std::get_if<nb::bytes>(&picture))
    return image = decode_image({bytes->c_str(), bytes->size()}, channels == 4 ? 4 : 3);
  const auto& array = std::get<Pixels>(picture);
  constexpr std::size_t kMostPixels = 500'000'000;
  if (array.shape(0) * array.shape(1) > kMostPixels || array.shape(2) > 4)
    throw Error("the picture is over the limit of 500 megapixels, or of 4 channels");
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

/// Calls use(views). All but the last picture are copied if they have to be converted, since to_image() holds only one.
auto with_views(const std::vector<Picture>& pictures, bool bgr, int channels, const auto& use) {
  const nb::gil_scoped_release release;
  std::vector<std::vector<std::uint8_t>> copies;
  std::vector<ImageView> views;
  for (const Picture& picture : pictures) {
    ImageView& view = views.emplace_back(to_view(picture, bgr, channels));
    const auto* array = std::get_if<Pixels>(&picture);
    if (views.size() < pictures.size() && (array == nullptr || array->data() != view.pixels.data()))
      view.pixels = copies.emplace_back(view.pixels.begin(), view.pixels.end());
  }
  return use(views);
}

template <class T>
nb::ndarray<nb::numpy, T> to_array(std::vector<T> values, const std::vector<std::size_t>& shape) {
  auto* kept = new std::vector<T>(std::move(values));
  const nb::capsule owner(kept, [](void* released) noexcept { delete static_cast<std::vector<T>*>(released); });
  return {kept->data(), shape.size(), shape.data(), owner};
}

inline nb::ndarray<nb::numpy, std::uint8_t> to_array(Image image) {
  const auto side = [](int length) { return static_cast<std::size_t>(length); };
  return to_array(std::move(image.pixels), {side(image.height), side(image.width), side(image.channels)});
}

inline Points to_points(const std::vector<Vertex>& vertices) {
  Points points(vertices.size());
  std::ranges::transform(vertices, points.begin(), [](Vertex at) { return std::pair(at.x, at.y); });
  return points;
}

inline Found to_found(const DetectedObject& object) {
  const auto& [picture, runs] = object.mask;
  std::optional<PackedMask> mask;
  if (picture.width > 0)
    mask.emplace(picture.width, picture.height, nb::bytes(runs.data(), std::span(runs).size_bytes()));
  Keypoints keypoints(object.keypoints.size());
  std::ranges::transform(object.keypoints, keypoints.begin(),
                         [](const Keypoint& one) { return std::tuple(one.at.x, one.at.y, one.score); });
  const Box& box = object.box;
  return {object.class_id,           object.score, box.left,       box.top, box.width, box.height, mask,
          to_points(object.corners), keypoints,    object.track_id};
}

inline Mask to_mask(const PackedMask& packed) {
  const auto& [width, height, bytes] = packed;
  Mask mask = {{width, height}, std::vector<Mask::Run>(bytes.size() / sizeof(Mask::Run))};
  const std::span room = std::as_writable_bytes(std::span(mask.runs));
  std::copy_n(static_cast<const std::byte*>(bytes.data()), room.size(), room.begin());
  return mask;
}

inline DetectedObject to_object(const std::string& label, const Found& found) {
  const auto& [id, score, left, top, width, height, mask, corners, keypoints, track] = found;
  DetectedObject object = {{id, label, score, {left, top, width, height}, track}, mask ? to_mask(*mask) : Mask()};
  for (const auto& [x, y] : corners) object.corners.push_back({x, y});
  for (const auto& [x, y, presence] : keypoints) object.keypoints.push_back({{x, y}, presence});
  return object;
}

inline std::vector<DetectedObject> to_objects(const Labelled& labelled) {
  std::vector<DetectedObject> all(labelled.size());
  std::ranges::transform(labelled, all.begin(), [](const auto& one) { return to_object(one.first, one.second); });
  return all;
}

inline std::vector<Found> to_rows(const std::vector<DetectedObject>& objects) {
  std::vector<Found> rows(objects.size());
  std::ranges::transform(objects, rows.begin(), to_found);
  return rows;
}

/// Lets a long call be stopped by its callback, or by any exception in that, Ctrl-C included. The exception is held
/// back until the call has saved its work.
class Interruption {
 public:
  bool go_on(const auto& callback) {
    const nb::gil_scoped_acquire acquire;
    try {
      if (PyErr_CheckSignals() != 0) throw nb::python_error();
      return !callback().is(nb::bool_(false));
    } catch (const nb::python_error&) {
      raised_ = std::current_exception();
      return false;
    }
  }

  auto run(const auto& work) {
    try {
      auto result = without_gil(work);
      if (!raised_) return result;
    } catch (const Error&) {
      if (!raised_) throw;
    }
    std::rethrow_exception(raised_);
  }

 private:
  std::exception_ptr raised_;
};

/// Videos, tracking, labels and the server.
void bind_deployment(nb::module_& module);

}  // namespace darkling::python

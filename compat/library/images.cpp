// Darknet's functions for pictures.
#include <algorithm>

#include "library/shim.hpp"

using namespace darkling::compat;

namespace {

image hand_over(const Planes& planes) {
  auto* data = allocate_for_caller<float>(planes.values.size());
  std::ranges::copy(planes.values, data);
  return {planes.size.width, planes.size.height, planes.channels, data};
}

}  // namespace

image make_image(int w, int h, int c) {
  return guarded(__func__, [&] { return hand_over(Planes({w, h}, c)); });
}

void free_image(image picture) { std::free(picture.data); }

image load_image_color(const char* path, int w, int h) {
  return guarded(__func__, [&] {
    const Planes planes = to_planes(darkling::load_image(required(path, "the file's name")));
    return w != 0 && h != 0 ? hand_over(stretched(planes, {w, h})) : hand_over(planes);
  });
}

image resize_image(image picture, int w, int h) {
  return guarded(__func__, [&] { return hand_over(stretched(view_of(picture), {w, h})); });
}

image resize_min(image picture, int shorter_side) {
  const int now = std::min(picture.w, picture.h);
  if (now == shorter_side || now < 1) return picture;
  const auto scaled = [&](std::int64_t side) { return static_cast<int>(side * shorter_side / now); };
  return resize_image(picture, scaled(picture.w), scaled(picture.h));
}

image letterbox_image(image picture, int w, int h) {
  return guarded(__func__, [&] { return hand_over(letterboxed(view_of(picture), {w, h})); });
}

image crop_image(image picture, int left, int top, int w, int h) {
  return guarded(__func__, [&] { return hand_over(cropped(view_of(picture), left, top, {w, h})); });
}

void rgbgr_image(image picture) {
  const std::size_t area = view_of(picture).area();
  if (picture.data != nullptr && picture.c >= 3)
    std::swap_ranges(picture.data, picture.data + area, picture.data + 2 * area);
}

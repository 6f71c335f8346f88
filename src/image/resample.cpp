#include "image/resample.hpp"

#include <cmath>
#include <tuple>
#include <vector>

#include "image/codecs.hpp"
#include "image/pixels.hpp"

namespace darkling {
namespace {

Tap tap_at(float position, int cells) {
  if (position < -0.5f || position > static_cast<float>(cells) - 0.5f) return {-1, 0};
  position = std::clamp(position, 0.0f, static_cast<float>(cells - 1));
  const int index = std::min(static_cast<int>(position), cells - 1);
  return {index, position - static_cast<float>(index)};
}

template <int kChannels>
void resample_row(const float* blended, std::span<const Tap> taps, const Canvas& canvas, int y) {
  float* to = canvas.row(0, y);
  const Index plane_stride = canvas.plane_stride;
  for (const Tap tap : taps) {
    const float* from = blended + Index{tap.index} * kChannels;
    for (int c = 0; c < kChannels; ++c) to[c * plane_stride] = from[c] + tap.weight * (from[c + kChannels] - from[c]);
    ++to;
  }
}

/// Which cells along one axis of the input show the picture, and which part of it.
struct AxisFit {
  Ramp ramp;
  int first;
  int count;
};

std::pair<AxisFit, AxisFit> fit_axes(Size picture, const Preprocessing& preprocessing, Size input) {
  const Size fitted = fitted_size(picture, input, preprocessing);
  const auto axis = [&](int source, int resized, int visible) {
    const int cropped = std::max(0, (resized - visible) / 2);
    const float inset = preprocessing.align_corners ? 0 : 0.5f;
    const int ends = preprocessing.align_corners ? 1 : 0;
    const float step = resized > ends ? static_cast<float>(source - ends) / static_cast<float>(resized - ends) : 0;
    const int shown = std::min(resized, visible);
    return AxisFit{{(static_cast<float>(cropped) + inset) * step - inset, step},
                   preprocessing.margins == Margins::after ? 0 : (visible - shown) / 2,
                   shown};
  };
  return {axis(picture.width, fitted.width, input.width), axis(picture.height, fitted.height, input.height)};
}

/// Fills the margins, and says where the picture goes.
std::tuple<Ramp, Ramp, Canvas> prepare_fit(Size picture, const Preprocessing& preprocessing, const Canvas& canvas) {
  const Size input = {canvas.shape.width, canvas.shape.height};
  const auto [x, y] = fit_axes(picture, preprocessing, input);
  const Size shown = {x.count, y.count};
  if (shown != input) std::fill_n(canvas.data, canvas.shape.size(), preprocessing.fill);
  return {x.ramp, y.ramp, canvas.window(x.first, y.first, shown)};
}

}  // namespace

void resample(ImageView image, Ramp x, Ramp y, const Fill& fill, const Canvas& canvas) {
  const int channels = image.channels;
  std::vector<Tap> columns(canvas.shape.width);
  Range used = {image.width, 0};
  for (int i = 0; i < canvas.shape.width; ++i) {
    const int index = (columns[i] = tap_at(x(i), image.width)).index;
    if (index >= 0)
      used = {std::min<Index>(used.begin, index), std::max<Index>(used.end, std::min(index + 2, image.width))};
  }
  // Rows are blended first, which vectorises. The fill colour stands at index −1.
  std::vector<float> storage((Index{image.width} + 2) * channels);
  std::copy_n(fill.begin(), channels, storage.begin());
  float* blended = storage.data() + channels;
  const auto finish_row = channels == 1 ? resample_row<1> : channels == 3 ? resample_row<3> : resample_row<4>;
  for (int row = 0; row < canvas.shape.height; ++row) {
    const Tap tap = tap_at(y(row), image.height);
    if (tap.index < 0) {
      for (int c = 0; c < channels; ++c) std::fill_n(canvas.row(c, row), canvas.shape.width, fill[c]);
      continue;
    }
    const std::uint8_t* above = pixel_at(image, 0, tap.index);
    const std::uint8_t* below = pixel_at(image, 0, std::min(tap.index + 1, image.height - 1));
    const float upper = (1 - tap.weight) / 255;
    const float lower = tap.weight / 255;
    for (Index i = used.begin * channels; i < used.end * channels; ++i) {
      blended[i] = upper * static_cast<float>(above[i]) + lower * static_cast<float>(below[i]);
    }
    finish_row(blended, columns, canvas, row);
  }
}

Size fitted_size(Size picture, Size input, const Preprocessing& preprocessing) {
  if (const double scale = preprocessing.tiling.scale; scale > 0) {
    const auto scaled = [&](int side) { return static_cast<int>(std::clamp(std::round(side * scale), 1.0, 0x1p30)); };
    return {scaled(picture.width), scaled(picture.height)};
  }
  const Fitting fitting = preprocessing.fit;
  if (fitting == Fitting::stretch) return input;
  const bool is_wider = Index{input.width} * picture.height < Index{input.height} * picture.width;
  const auto in_proportion = [&](Index side, Index to, Index from) {
    const Index rounding = preprocessing.margins == Margins::centred ? from / 2 : 0;
    return static_cast<int>(std::clamp<Index>((side * to + rounding) / from, 1, 1 << 30));
  };
  if (is_wider == (fitting == Fitting::letterbox))
    return {input.width, in_proportion(picture.height, input.width, picture.width)};
  return {in_proportion(picture.width, input.height, picture.height), input.height};
}

void resample(const float* planes, Shape shape, Ramp x, Ramp y, const Canvas& canvas) {
  const auto between = [](float position, int cells, const auto& value_at) {
    const Tap tap = tap_at(std::clamp(position, 0.0f, static_cast<float>(cells - 1)), cells);
    const float before = value_at(tap.index);
    return before + tap.weight * (value_at(std::min(tap.index + 1, cells - 1)) - before);
  };
  for (int c = 0; c < canvas.shape.channels; ++c) {
    const float* plane = planes + c * shape.area();
    for (int i = 0; i < canvas.shape.height; ++i) {
      for (int j = 0; j < canvas.shape.width; ++j) {
        canvas.row(c, i)[j] = between(y(i), shape.height, [&](Index row) {
          return between(x(j), shape.width, [&](int column) { return plane[row * shape.width + column]; });
        });
      }
    }
  }
}

void normalise(const Preprocessing& preprocessing, const Canvas& canvas) {
  if (preprocessing.keeps_values()) return;
  const auto [channels, height, width] = canvas.shape;
  for (int y = 0; y < height; ++y) {
    if (preprocessing.bgr && channels >= 3)
      std::swap_ranges(canvas.row(0, y), canvas.row(0, y) + width, canvas.row(2, y));
    for (int c = 0; c < channels; ++c) {
      const float mean = preprocessing.mean.empty() ? 0 : preprocessing.mean[c];
      const float deviation = preprocessing.deviation.empty() ? 1 : preprocessing.deviation[c];
      for (float& value : std::span(canvas.row(c, y), width)) value = (value * preprocessing.range - mean) / deviation;
    }
  }
}

void fit_picture(ImageView image, const Preprocessing& preprocessing, const Canvas& canvas) {
  const auto [x, y, window] = prepare_fit({image.width, image.height}, preprocessing, canvas);
  resample(image, x, y, {}, window);
}

FittedPicture plan_fit(ImageView image, const Preprocessing& preprocessing, Size input) {
  const auto taps_of = [](const AxisFit& axis, int source, int cells) {
    std::vector<Tap> taps(cells, {-1, 0});
    for (int i = 0; i < axis.count; ++i) taps[axis.first + i] = tap_at(axis.ramp(i), source);
    return taps;
  };
  const auto [x, y] = fit_axes({image.width, image.height}, preprocessing, input);
  return {image, taps_of(y, image.height, input.height), taps_of(x, image.width, input.width)};
}

void fit_picture(const float* planes, Shape shape, Fitting fitting, const Canvas& canvas) {
  const auto [x, y, window] = prepare_fit({shape.width, shape.height}, {fitting}, canvas);
  resample(planes, shape, x, y, window);
}

Image to_image(const Canvas& canvas) {
  Image image = allocate_image(canvas.shape.width, canvas.shape.height, canvas.shape.channels);
  for (int c = 0; c < image.channels; ++c) {
    for (int y = 0; y < image.height; ++y) {
      for (int x = 0; x < image.width; ++x) {
        pixel_at(image, x, y)[c] =
            static_cast<std::uint8_t>(std::lround(255 * std::clamp(canvas.row(c, y)[x], 0.0f, 1.0f)));
      }
    }
  }
  return image;
}

}  // namespace darkling

// Strided views of channel-last (NHWC) tensors.
#pragma once

#include "graph/coding.hpp"
#include "graph/shape.hpp"

namespace darkling::cpu {

/// The floats in a cache line.
inline constexpr Index kLine = 16;

/// Evenly spaced pixels, each a run of channels.
struct Pixels {
  float* data = nullptr;
  Index stride = 0;

  float* operator[](Index pixel) const { return data + pixel * stride; }
  explicit operator bool() const { return data != nullptr; }
  /// Absent pixels stay absent.
  Pixels from(Index pixel, int channel = 0) const {
    return data != nullptr ? Pixels{(*this)[pixel] + channel, stride} : *this;
  }
};

/// A channel-last tensor that is not owned. Its strides make slices, bands of rows and subgrids free. They count
/// words of 32 bits, whatever its elements are.
struct View {
  float* data = nullptr;
  int batch = 0;
  int height = 0;
  int width = 0;
  int channels = 0;
  Index pixel_stride = 0;
  Index row_stride = 0;
  Index image_stride = 0;
  Coding coding = {};

  static View packed(float* data, int batch, Shape shape, Index pixel_stride, const Coding& coding = {}) {
    return {data,
            batch,
            shape.height,
            shape.width,
            shape.channels,
            pixel_stride,
            pixel_stride * shape.width,
            pixel_stride * shape.area(),
            coding};
  }

  explicit operator bool() const { return data != nullptr; }
  Shape shape() const { return {channels, height, width}; }
  Index lines() const { return Index{batch} * height; }
  Index pixel_count() const { return lines() * width; }
  float* at(Index n, Index y, Index x) const { return data + n * image_stride + y * row_stride + x * pixel_stride; }

  /// With each word as one channel, for the code that only finds and moves values.
  View in_words() const {
    return {data, batch, height, width, channels / per_word(coding.element), pixel_stride, row_stride, image_stride};
  }

  /// Whether one stride leads through all the pixels, across rows and images.
  bool is_flat() const {
    return row_stride == width * pixel_stride && (batch == 1 || image_stride == height * row_stride);
  }

  /// The pixels from one on: to the end of its row, or of the whole view if that is flat.
  Pixels pixels(Index first = 0) const {
    if (data == nullptr) return {};
    if (is_flat()) return {data + first * pixel_stride, pixel_stride};
    return {at(first / width / height, first / width % height, first % width), pixel_stride};
  }

  View slice(int first, int count) const { return part(0, 0, 0, first, {count, height, width}, batch); }
  View image(int n) const { return rows(n, {0, height}); }
  View rows(int n, Range rows) const {
    return part(n, rows.begin, 0, 0, {channels, static_cast<int>(rows.size()), width}, 1);
  }

  /// One image in each `step`, from image `first` on.
  View every(int step, int first) const {
    View images = part(first, 0, 0, 0, shape(), batch / step);
    images.image_stride *= step;
    return images.subgrid(shape(), 0, 0, 1, 1);
  }

  /// The `shape` cells that start at (y, x) and lie `step_y` and `step_x` apart.
  View subgrid(Shape shape, int y, int x, int step_y, int step_x) const {
    View grid = part(0, y, x, 0, shape, batch);
    grid.row_stride = shape.height == 1 ? image_stride : row_stride * step_y;
    grid.pixel_stride = shape.width == 1 ? grid.row_stride : pixel_stride * step_x;
    return grid;
  }

  /// A view of one cell an image, repeated to `shape`. Any other view stays as it is.
  View repeated_to(Shape shape) const {
    if (shape.area() == this->shape().area()) return *this;
    return {data, batch, shape.height, shape.width, channels, 0, 0, image_stride, coding};
  }

 private:
  View part(int n, Index y, int x, int channel, Shape shape, int images) const {
    if (data == nullptr) return {};
    return {at(n, y, x) + channel / per_word(coding.element),
            images,
            shape.height,
            shape.width,
            shape.channels,
            pixel_stride,
            row_stride,
            image_stride,
            coding};
  }
};

/// The stride for rows of `floats`. Long rows start on cache lines, so that no vector straddles two. Rows a large power
/// of two apart would fall into the same few cache sets.
constexpr Index padded_stride(Index floats) {
  const Index aligned = floats > 4 * kLine ? round_up(floats, kLine) : floats;
  return aligned % (8 * kLine) == 0 ? aligned + kLine : aligned;
}

}  // namespace darkling::cpu

// The shapes of tensors, and the windows that slide over them.
#pragma once

#include <string>

#include "base/numbers.hpp"

namespace darkling {

/// The shape of one sample. The batch size belongs to a program, not to the graph.
struct Shape {
  int channels = 1;
  int height = 1;
  int width = 1;

  Index area() const { return Index{height} * width; }
  Index size() const { return area() * channels; }
  bool operator==(const Shape&) const = default;

  /// Width first, as Darknet prints it.
  std::string text() const {
    return std::to_string(width) + "x" + std::to_string(height) + "x" + std::to_string(channels);
  }
};

/// How a window slides along one axis: kernel size, stride, dilation and padding. A tap is one cell of the window.
struct WindowAxis {
  int size = 1;
  int stride = 1;
  int dilation = 1;
  int before = 0;  // Cells of padding. Either may be negative, which crops.
  int after = 0;

  int reach() const { return (size - 1) * dilation + 1; }
  /// The input cell that tap `tap` of window `output` reads. It may lie outside the input.
  int source(int output, int tap) const { return output * stride + tap * dilation - before; }
  bool is_identity() const { return size == 1 && stride == 1 && before == 0 && after == 0; }
  /// Whether it takes that many cells in whole pairs.
  bool halves(int inputs) const { return size == 2 && stride == 2 && before == 0 && inputs % 2 == 0; }
  bool operator==(const WindowAxis&) const = default;

  int outputs(int inputs) const {
    const int spare = inputs + before + after - reach();
    return spare < 0 ? 0 : spare / stride + 1;
  }

  /// Those of the first `outputs` windows whose tap `tap` lies inside the input.
  Range inside(int tap, int inputs, int outputs) const {
    const int first = source(0, tap);
    const int end = first < inputs ? std::min(outputs, divide_up(inputs - first, stride)) : 0;
    return {std::min(end, first < 0 ? divide_up(-first, stride) : 0), end};
  }
};

struct Window {
  WindowAxis y;
  WindowAxis x;

  bool operator==(const Window&) const = default;
  int taps() const { return y.size * x.size; }
  bool is_identity() const { return y.is_identity() && x.is_identity(); }
  Shape output_shape(Shape input, int channels) const {
    return {channels, y.outputs(input.height), x.outputs(input.width)};
  }
};

}  // namespace darkling

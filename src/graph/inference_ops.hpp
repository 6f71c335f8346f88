// The ops that only networks from ONNX files have. They have no gradients.
#pragma once

#include <cmath>
#include <cstdint>
#include <memory>
#include <string_view>
#include <vector>

#include "graph/coding.hpp"
#include "graph/shape.hpp"

namespace darkling {

/// A function of one or two values. Of two inputs, one may have only one cell, only one channel, or both.
struct Elementwise {
  static constexpr std::string_view kName = "elementwise";
  /// devices/gpu/kernels/inference.cl lists the same.
  enum class Function {
    add,
    subtract,
    multiply,
    divide,
    power,
    maximum,
    minimum,
    prelu,
    // Of one value:
    exp,
    log,
    sqrt,
    erf,
    abs,
    sin,
    cos,
    atan,
    floor,
    round,
    softplus,
    quantize,  // To the nearest value that a byte of `coding` stands for.
  };
  Function function = Function::add;
  Coding coding = {};

  int arity() const { return function < Function::exp ? 2 : 1; }
  float operator()(float x, float y = 0) const;
};

/// Copies values from any places of its inputs.
struct Gather {
  static constexpr std::string_view kName = "gather";
  using Table = std::vector<std::int32_t>;

  Shape shape;
  std::shared_ptr<const Table> sources;  // For each value of the result, its index in the flattened inputs, end to end.
};

/// Separable resampling: each row of the result is a weighted sum of rows, and each column likewise. That covers every
/// kind of interpolation, and average pooling.
struct Resample {
  static constexpr std::string_view kName = "resample";
  struct Axis {
    int taps = 1;  // For each cell of the result.
    std::vector<int> sources = {};
    std::vector<float> weights = {};

    int size() const { return static_cast<int>(sources.size()) / taps; }
  };
  Axis y;
  Axis x;
};

/// Normalises the channels of each pixel. The second and third inputs have one cell, with a scale and a shift for each.
struct LayerNorm {
  static constexpr std::string_view kName = "layer norm";
  float epsilon = 1e-5f;
};

/// Products of two stacks of matrices. Each row of a tensor is a matrix, whose rows are its pixels.
struct MatMul {
  static constexpr std::string_view kName = "matmul";
  bool transposes_second = false;
};

template <class T>
concept InferenceOp = std::is_same_v<T, Elementwise> || std::is_same_v<T, Gather> || std::is_same_v<T, Resample> ||
    std::is_same_v<T, LayerNorm> || std::is_same_v<T, MatMul>;

}  // namespace darkling

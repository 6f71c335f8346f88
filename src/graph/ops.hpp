// The primitive operations. Each is a small value that knows no device, with its shape rule beside it.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string_view>
#include <variant>

#include "graph/activation.hpp"
#include "graph/shape.hpp"

namespace darkling {

/// An index into Graph::parameters().
using ParameterId = int;
using Shapes = std::span<const Shape>;

struct Input {
  static constexpr std::string_view kName = "input";
  Shape shape;

  Shape output_shape(Shapes /*inputs*/) const { return shape; }
};

/// Cross-correlation with weights [filter][channel in group][y][x]. A connected layer has one window over all its
/// input.
struct Convolution {
  static constexpr std::string_view kName = "convolution";
  Window window;
  int filters = 1;
  int groups = 1;
  ParameterId weights = 0;
  std::optional<ParameterId> bias;

  Shape output_shape(Shapes inputs) const { return window.output_shape(inputs[0], filters); }
};

/// Per channel: scale·(x − mean) ÷ √(variance + ε) + shift. Training uses the statistics of the pass.
struct BatchNorm {
  static constexpr std::string_view kName = "batch norm";
  static constexpr float kEpsilon = 1e-5f;
  ParameterId shift = 0;
  ParameterId scale = 0;
  ParameterId mean = 0;
  ParameterId variance = 0;

  static Shape output_shape(Shapes inputs) { return inputs[0]; }
  static double inverse_deviation(double variance) { return 1 / std::sqrt(variance + kEpsilon); }

  /// Moves the stored statistics towards those of a pass over `count` values. The stored variance is unbiased.
  static void roll(float& stored_mean, float& stored_variance, double mean, double variance, Index count, float share) {
    const double unbiased = variance * static_cast<double>(count) / static_cast<double>(std::max<Index>(count - 1, 1));
    stored_mean += share * (static_cast<float>(mean) - stored_mean);
    stored_variance += share * (static_cast<float>(unbiased) - stored_variance);
  }
};

struct Activate {
  static constexpr std::string_view kName = "activation";
  Activation function = Activation::linear;

  static Shape output_shape(Shapes inputs) { return inputs[0]; }
};

/// Cells outside the input are ignored. The gradient goes to the first maximum, row by row.
struct MaxPool {
  static constexpr std::string_view kName = "maxpool";
  Window window;

  Shape output_shape(Shapes inputs) const { return window.output_shape(inputs[0], inputs[0].channels); }
};

struct GlobalAverage {
  static constexpr std::string_view kName = "average";

  static Shape output_shape(Shapes inputs) { return {inputs[0].channels, 1, 1}; }
};

/// Joins its inputs along the channels.
struct Concatenate {
  static constexpr std::string_view kName = "concatenate";

  static Shape output_shape(Shapes inputs) {
    Shape joined = {0, inputs[0].height, inputs[0].width};
    for (const Shape& input : inputs) joined.channels += input.channels;
    return joined;
  }
};

/// A range of channels.
struct Slice {
  static constexpr std::string_view kName = "slice";
  int first = 0;
  int count = 1;

  Shape output_shape(Shapes inputs) const { return {count, inputs[0].height, inputs[0].width}; }
};

/// alpha·x + beta·y where the two overlap, and x elsewhere. The larger map is sampled to match the smaller.
struct Add {
  static constexpr std::string_view kName = "add";
  float alpha = 1;
  float beta = 1;

  struct Overlap {
    Shape shape;
    int x_step;
    int y_step;
  };

  static Shape output_shape(Shapes inputs) { return inputs[0]; }
  static Overlap overlap(Shape x, Shape y) {
    return {{std::min(x.channels, y.channels), std::min(x.height, y.height), std::min(x.width, y.width)},
            std::max(1, x.width / y.width),
            std::max(1, y.width / x.width)};
  }
};

/// x·gate. The gate has x's shape, or one cell for each channel, or one channel for each cell.
struct Multiply {
  static constexpr std::string_view kName = "multiply";

  static Shape output_shape(Shapes inputs) { return inputs[0]; }
};

/// Repeats each cell over a block, times `scale`.
struct Upsample {
  static constexpr std::string_view kName = "upsample";
  int stride = 2;
  float scale = 1;

  Shape output_shape(Shapes inputs) const {
    return {inputs[0].channels, inputs[0].height * stride, inputs[0].width * stride};
  }
};

/// Sums each block, times `scale`.
struct Downsample {
  static constexpr std::string_view kName = "downsample";
  int stride = 2;
  float scale = 1;

  Shape output_shape(Shapes inputs) const {
    return {inputs[0].channels, inputs[0].height / stride, inputs[0].width / stride};
  }
};

/// The identity at inference.
struct Dropout {
  static constexpr std::string_view kName = "dropout";
  float probability = 0;

  static Shape output_shape(Shapes inputs) { return inputs[0]; }

  /// What training multiplies an element by, counting elements channel-last. Being a hash, it is the same on every
  /// device and needs no stored mask.
  float factor(std::uint32_t seed, std::uint32_t element) const {
    std::uint32_t hash = element * 0x9e3779b1U + seed;
    hash = (hash ^ (hash >> 16)) * 0x7feb352dU;
    hash = (hash ^ (hash >> 15)) * 0x846ca68bU;
    const auto kept = static_cast<std::int32_t>(hash >> 8) >= static_cast<std::int32_t>(probability * 0x1p24f);
    return static_cast<float>(kept) * (1 / (1 - probability));
  }
};

/// The central window, or in training a random one that may be mirrored.
struct Crop {
  static constexpr std::string_view kName = "crop";
  int height = 1;
  int width = 1;
  bool flip = false;
  bool to_signed = true;  // Maps x to 2x − 1.

  Shape output_shape(Shapes inputs) const { return {inputs[0].channels, height, width}; }
};

/// Over each of `groups` equal runs of the flattened input.
struct Softmax {
  static constexpr std::string_view kName = "softmax";
  int groups = 1;
  float temperature = 1;

  static Shape output_shape(Shapes inputs) { return {static_cast<int>(inputs[0].size()), 1, 1}; }
};

using Op = std::variant<Input, Convolution, BatchNorm, Activate, MaxPool, GlobalAverage, Concatenate, Slice, Add,
                        Multiply, Upsample, Downsample, Dropout, Crop, Softmax>;

}  // namespace darkling

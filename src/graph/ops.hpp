// The primitive operations. Each is a small value that knows no device. Their shape rules are in shape_inference.cpp.
#pragma once

#include <limits>
#include <memory>
#include <optional>
#include <span>
#include <string_view>
#include <variant>

#include "graph/activation.hpp"
#include "graph/coding.hpp"
#include "graph/inference_ops.hpp"
#include "graph/random_ops.hpp"
#include "graph/shape.hpp"
#include "graph/tree.hpp"

namespace darkling {

/// An index into Graph::parameters().
using ParameterId = int;

/// A part of what a program is given: the network's input, and after it the states of recurrent layers.
struct Input {
  static constexpr std::string_view kName = "input";
  Shape shape;
  Index offset = 0;    // The size of the earlier parts, for one sample.
  int time_steps = 1;  // A state has one row for this many rows of the batch.

  /// Its values, or nothing if the given ones end earlier: then it is zero.
  std::span<const float> in(std::span<const float> given, int rows) const {
    return offset * rows < std::ssize(given) ? given.subspan(offset * rows, shape.size() * rows) : given.first(0);
  }
};

/// A parameter tensor as a value, the same for every sample.
struct Constant {
  static constexpr std::string_view kName = "constant";
  Shape shape;
  ParameterId values = 0;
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
  bool binary = false;  // Each filter is used as ± its mean magnitude. Gradients go to the stored weights unchanged.

  std::shared_ptr<const QuantizedFilters> quantized = {};  // If set, the tensor `weights` is empty.

  /// The weights as they are used.
  std::vector<float> binarised(std::span<const float> stored) const;
};

/// Per channel: scale·(x − mean) ÷ √(variance + ε) + shift. Training uses the statistics of the micro-batch.
struct BatchNorm {
  static constexpr std::string_view kName = "batch norm";
  static constexpr float kEpsilon = 1e-5f;  // Darknet's, and PyTorch's default.
  ParameterId shift = 0;
  ParameterId scale = 0;
  ParameterId mean = 0;
  ParameterId variance = 0;
  float epsilon = kEpsilon;

  double inverse_deviation(double variance) const { return 1 / std::sqrt(variance + epsilon); }

  /// Moves the stored statistics towards those of a micro-batch of `count` values. The stored variance is unbiased.
  static void update_running(float& stored_mean, float& stored_variance, double mean, double variance, Index count,
                             float momentum) {
    const double unbiased = variance * static_cast<double>(count) / static_cast<double>(std::max<Index>(count - 1, 1));
    stored_mean += momentum * (static_cast<float>(mean) - stored_mean);
    stored_variance += momentum * (static_cast<float>(unbiased) - stored_variance);
  }
};

struct Activate {
  static constexpr std::string_view kName = "activation";
  Activation function = Activation::linear;
};

/// Cells outside the input are ignored. The gradient goes to the first maximum, row by row.
struct MaxPool {
  static constexpr std::string_view kName = "maxpool";
  Window window;
};

/// The mean of the cells that lie inside the input, or a 3x3 blur by [1 2 1]ᵀ[1 2 1] ÷ 16 with zeros outside.
struct AveragePool {
  static constexpr std::string_view kName = "avgpool";
  Window window;
  bool binomial = false;

  /// Calls visit(row, column, weight) for the cells of one window.
  void for_each_tap(Shape in, int y, int x, const auto& visit) const {
    const int top = window.y.source(y, 0);
    const int left = window.x.source(x, 0);
    const Range rows = {std::max(top, 0), std::min(top + window.y.size, in.height)};
    const Range columns = {std::max(left, 0), std::min(left + window.x.size, in.width)};
    for (auto i = static_cast<int>(rows.begin); i < rows.end; ++i) {
      for (auto j = static_cast<int>(columns.begin); j < columns.end; ++j) {
        visit(i, j,
              binomial ? (i == top + 1 ? 0.5f : 0.25f) * (j == left + 1 ? 0.5f : 0.25f)
                       : 1 / static_cast<float>(rows.size() * columns.size()));
      }
    }
  }
};

struct GlobalAverage {
  static constexpr std::string_view kName = "average";
};

/// Joins its inputs along the channels: Darknet's route.
struct Concatenate {
  static constexpr std::string_view kName = "concatenate";
};

/// A range of channels.
struct Slice {
  static constexpr std::string_view kName = "slice";
  int first = 0;
  int count = 1;
};

/// alpha·x + beta·y, of equal shapes.
struct Add {
  static constexpr std::string_view kName = "add";
  float alpha = 1;
  float beta = 1;
};

/// x·gate. The gate has x's shape, or one cell for each channel, or one channel for each cell.
struct Multiply {
  static constexpr std::string_view kName = "multiply";
};

/// Nearest-neighbour: repeats each cell over a block, times `scale`.
struct Upsample {
  static constexpr std::string_view kName = "upsample";
  int stride = 2;
  float scale = 1;
};

/// Sums each block, times `scale`.
struct Downsample {
  static constexpr std::string_view kName = "downsample";
  int stride = 2;
  float scale = 1;
};

/// Zero insertion, as in a transposed convolution: sets the cells `stride` apart on a grid of zeros, with margins.
struct ZeroInsert {
  static constexpr std::string_view kName = "spread";
  struct Axis {
    int stride = 1;
    int before = 0;
    int after = 0;
  };
  Axis y;
  Axis x;
};

/// A copy of PyTorch's as_strided(): nested loops over the flattened input, each with a stride of its own. That covers
/// reshaping, transposing, repeating, unfolding and every reorg. What the loops leave unfilled is zero.
struct Rearrange {
  static constexpr std::string_view kName = "rearrange";
  struct Loop {
    Index count;
    Index stride;
  };
  Shape shape;
  std::vector<Loop> loops;  // The outermost first.

  static Rearrange reshape(Shape shape) { return {shape, {{shape.size(), 1}}}; }

  /// The flat index that one of the result's comes from, or -1.
  Index source(Index index) const {
    Index from = 0;
    for (auto loop = loops.rbegin(); loop != loops.rend(); index /= loop->count, ++loop)
      from += index % loop->count * loop->stride;
    return index == 0 ? from : -1;
  }
};

/// Over each of `groups` equal runs of the flattened input, or over each group of siblings in a tree.
struct Softmax {
  static constexpr std::string_view kName = "softmax";
  int groups = 1;
  float temperature = 1;
  std::shared_ptr<const Tree> tree = {};

  std::vector<Range> runs(Index size) const;
};

/// Local response normalisation, which covers L2 normalisation and a softmax over channels too.
/// At each pixel, n(x)·(kappa + alpha·Σ t(x))^−beta, summed over a window of channels. A base of 0 gives 0.
/// GPUs receive it as it lies in memory, so devices/gpu/kernels/normalising.cl lists the same fields.
struct ChannelNorm {
  static constexpr std::string_view kName = "channel norm";
  static constexpr int kAllChannels = std::numeric_limits<int>::max();
  enum class Term {
    squared,              // n = x and t = x².
    floored,              // n = t = max(x, floor).
    exponential,          // n = t = eˣ.
    shifted_exponential,  // The same, after subtracting the pixel's maximum.
  };
  Term term = Term::squared;
  float kappa = 0;
  float alpha = 1;
  float beta = 1;
  float floor = 0;
  int before = kAllChannels;
  int after = kAllChannels;
  int omitted = -1;  // A channel whose term is taken off every sum, if not negative.

  Range window(Index channel, Index channels) const {
    return {std::max<Index>(channel - before, 0), std::min(channel + after + 1, channels)};
  }
};

/// One moment of every sequence. The batch holds whole sequences of `steps` rows, one after another.
struct TimeStep {
  static constexpr std::string_view kName = "time step";
  int step = 0;
  int steps = 1;
};

/// Joins its inputs, which are successive moments, into sequences.
struct Timeline {
  static constexpr std::string_view kName = "timeline";
};

using Op =
    std::variant<Input, Constant, Convolution, BatchNorm, Activate, MaxPool, AveragePool, GlobalAverage, Concatenate,
                 Slice, Add, Multiply, Upsample, Downsample, ZeroInsert, Rearrange, Softmax, ChannelNorm, TimeStep,
                 Timeline, Dropout, DropBlock, Crop, Elementwise, Gather, Resample, LayerNorm, MatMul>;

}  // namespace darkling

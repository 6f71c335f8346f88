// The vector kernels. Each is written once on Highway and compiled for every instruction set. They take pointers and
// strides, and know neither graphs nor threads.
#pragma once

#include <array>
#include <cstdint>
#include <string_view>
#include <vector>

#include "devices/cpu/view.hpp"
#include "graph/ops.hpp"

namespace darkling {
struct UpdateRule;
}

namespace darkling::cpu {

/// The slope a, if the activation is max(x, a·x). Kernels apply only that in registers, and others in a second pass.
constexpr std::optional<float> fused_slope(Activation activation) {
  const bool is_maximum = activation.kind == Activation::Kind::leaky_relu && activation.slope <= 1;
  return is_maximum ? std::optional(activation.slope) : std::nullopt;
}

/// What happens to a sum before it is stored, or oneDNN's post-ops: activation(scale·sum + bias) + residual.
struct Epilogue {
  const float* bias = nullptr;  // Padded to whole vectors.
  Activation activation = Activation::linear;
  View residual = {};
  const float* scale = nullptr;  // Only for sums of whole numbers. Padded likewise.

  Epilogue slice(int first, int count) const {
    return {bias != nullptr ? bias + first : nullptr, activation, residual.slice(first, count),
            scale != nullptr ? scale + first : nullptr};
  }
  Epilogue with_residual(const View& other) const { return {bias, activation, other, scale}; }
};

/// The product of a matrix A, found through a table of pointers, with one narrow panel of B. Depths and strides count
/// words, each of which holds one, two or four factors that follow each other along the depth.
struct Gemm {
  /// `multiply`: row i is `runs` runs of `depth` values, at table[run·table_stride + i] + column.
  /// `multiply_transposed`: column k of `depth` is `rows` values at table[k] + column.
  const float* const* table = nullptr;
  Index table_stride = 0;
  Index column = 0;
  int rows = 0;
  int runs = 1;
  int depth = 0;

  const float* panel = nullptr;  // Rows of whole vectors.
  Index panel_stride = 0;
  int width = 0;  // At most Kernels::panel_width.

  /// out = max(sum + bias, slope·(sum + bias)) + addend. The addend may be `out` itself.
  Pixels out;
  const float* bias = nullptr;
  float slope = 1;
  Pixels addend = {};
  /// Sums of whole numbers are multiplied by these first. Without them, they are stored as they are, as int32.
  const float* scale = nullptr;

  /// Repeats all of that, moving on by these many floats each time.
  int repeats = 1;
  Index column_step = 0;
  Index panel_step = 0;
  Index out_step = 0;

  /// Memory to draw into cache meanwhile, a little with every step.
  const float* prefetch = nullptr;
  Index prefetch_size = 0;
};

/// The strides that multiply_strided has kernels for: RGB pixels, every second one of those, and the thinnest maps.
constexpr bool is_fixed_stride(Index step) { return step == 3 || step == 6 || step == 4 || step == 8; }

/// The matrix products for one type of factor. They are null if the processor has none.
struct Products {
  void (*multiply)(const Gemm&) = nullptr;
  void (*multiply_transposed)(const Gemm&) = nullptr;  // Only for the types that train.
  double cost = 1;                                     // Of a vector of words, in float multiply-adds.
  int byte_offset = 0;                                 // They take this off each byte of A.
};

struct GemmKernels {
  int lanes;
  int panel_width;
  int tile_rows;
  void (*multiply)(const Gemm&);
  void (*multiply_transposed)(const Gemm&);
  /// For rows that lie a fixed stride apart: row i is `runs` runs of `depth` values, at table[run] + step·i.
  void (*multiply_strided)(const Gemm&, Index step);
  /// Multiplies and adds in registers. Returns how many operations that was.
  double (*fma_loop)(Index rounds);
};

/// Winograd's transformed values: one matrix for each point of the tile.
struct PointMatrices {
  float* data;
  Index point_stride;
  Index row_stride;
};

/// Some of the square tiles that cover a convolution's output, counted row by row through the batch.
struct Tiles {
  int down;
  int across;
  Range range;
};

/// One panel of 3x3 filters, [tap][channel][stride], from some channel on.
struct FilterTaps {
  float* data;
  Index tap_stride;
  int channels;
  int stride;
};

/// The transforms of one Winograd method. Matrices of tiles have a row per tile, those of filters one per channel.
struct WinogradKernels {
  Element factors;  // Transformed inputs have this type, and transformed filters are to be given it.
  int stride;
  int tile;
  int points;
  Index largest_sum;  // Methods on int16 are exact while the true sums stay below this.
  void (*transform_filters)(const FilterTaps&, const PointMatrices& to);
  void (*transform_input)(const View& in, int pad_y, int pad_x, const Tiles&, const PointMatrices& to);
  /// With `pool`, `out` receives the maxima of 2x2 blocks.
  void (*transform_output)(const PointMatrices& from, const Tiles&, const Epilogue&, bool pool, const View& out);
  /// For the weights' gradient: the input's points before any rounding, and the adjoints of transform_output and
  /// transform_filters. The last adds to the filters.
  decltype(transform_input) transform_input_to_floats;
  void (*transform_gradient)(const View& gradient, const Tiles&, const PointMatrices& to);
  void (*filters_adjoint)(const PointMatrices& from, const FilterTaps&);
};

using WinogradFamily = std::vector<WinogradKernels>;

/// Each works on one image. Filters are [tap][channels, padded to whole vectors].
struct WindowKernels {
  void (*depthwise)(const Window&, const View& in, const float* filters, const Epilogue&, const View& out);
  /// Adds to `filter_gradients`.
  void (*depthwise_filter_gradients)(const Window&, const View& in, const View& gradient, float* filter_gradients);
  /// On floats or bytes. `scratch` holds one input row, padded to whole vectors.
  void (*max_pool)(const Window&, const View& in, float* scratch, const View& out);
  /// Adds to `in_gradient`.
  void (*max_pool_backward)(Window, View in, View out_gradient, View in_gradient);
};

struct Extent {
  Index pixels;
  int channels;
};

/// activation(scale·(x − centre) + shift), with arrays by channel that are padded to whole vectors.
struct ChannelMap {
  const float* centre;
  const float* scale;
  const float* shift;
  Activation activation;
};

/// Two sums by channel, padded to whole vectors. Kernels add to them.
struct ChannelSums {
  float* first;
  float* second;
};

struct PixelKernels {
  /// out = a·x + b·y. An absent operand counts as 0.
  void (*axpby)(Extent, float a, Pixels x, float b, Pixels y, Pixels out);
  /// Of words, bit for bit.
  void (*copy)(Extent, Pixels from, Pixels to);
  /// out = x·gate + addend.
  void (*gate)(Extent, Pixels x, Pixels gate, Pixels addend, Pixels out);
  /// out = activation(x) + addend.
  void (*activate)(Extent, Activation, Pixels x, Pixels addend, Pixels out);
  void (*map)(Extent, const ChannelMap&, Pixels x, Pixels out);
  /// Sums x − centre and its square.
  void (*sum_moments)(Extent, const float* centre, Pixels x, ChannelSums);
  /// With g = gradient·activation′, sums g and g·(x − centre).
  /// `kept` may be absent, and else gets the gradients before the activation.
  void (*sum_gradients)(Extent, const ChannelMap&, Pixels x, Pixels gradient, ChannelSums, Pixels kept);
  /// out = scale·g + terms.first + terms.second·(x − centre) + addend.
  void (*map_backward)(Extent, const ChannelMap&, ChannelSums terms, Pixels x, Pixels gradient, Pixels addend,
                       Pixels out);
  /// out = x·factor + addend, where x starts at pixel `first` of its tensor.
  void (*dropout)(Extent, Dropout, std::uint32_t seed, Index first, Pixels x, Pixels addend, Pixels out);
  /// to[column][row] = from[row][column].
  void (*transpose)(Index rows, Index columns, const float* from, Index from_stride, float* to, Index to_stride);
};

/// Some lanes of one vector of a gather's result, which all come from one vector of its sources.
struct Shuffle {
  static constexpr int kMostLanes = 16;
  static constexpr std::uint8_t kOther = 0xff;

  std::uint32_t from;                          // In the arena, for the first pixel.
  std::int32_t step;                           // To the next pixel's.
  std::uint8_t count;                          // Of the values that it reads from there on.
  bool is_last;                                // Of its vector.
  std::array<std::uint8_t, kMostLanes> lanes;  // Which value each lane takes, or kOther.
};
/// An input of an elementwise op. With a stride of 0, one pixel serves for all.
struct Operand {
  Pixels pixels;
  bool has_one_channel;
};

struct InferenceKernels {
  void (*elementwise)(Extent, const Elementwise&, Operand x, Operand y, Pixels out);
  /// The shuffles make each pixel's vectors in turn.
  void (*gather)(Extent, std::span<const Shuffle>, const float* arena, Pixels out);
  /// One row of the result, of one image.
  void (*resample)(const Resample&, const View& in, int y, Pixels out);
  /// Both over the channels of each pixel.
  void (*layer_norm)(Extent, float epsilon, Pixels x, const float* scale, const float* shift, Pixels out);
  void (*softmax)(Extent, Pixels x, Pixels out);
};

/// Runs of one parameter tensor's arrays. `second_moment` and `average` may be null.
struct UpdateArrays {
  Index size;
  float* values;
  float* gradients;
  float* velocity;
  float* second_moment;
  float* average;
};

struct UpdateKernels {
  void (*update)(const UpdateRule&, const UpdateArrays&);
};

struct LowPrecisionKernels {
  Products bfloat16;
  Products int16;
  Products uint8;  // By int8.
  /// out = x + addend, as bfloat16 or bytes.
  void (*encode)(Extent, const Coding&, Pixels x, Pixels addend, Pixels out) = nullptr;
  /// Makes each row of words from as many rows of floats as a word has elements, padding with zeros. It works on
  /// whole vectors, and in place.
  void (*interleave)(Extent, Element, Pixels from, Pixels to) = nullptr;
};

enum class InstructionSet { baseline, avx2, avx512 };

/// Those that this processor runs, the best last. The baseline is NEON on 64-bit Arm, and portable code elsewhere.
std::vector<InstructionSet> usable_instruction_sets();
std::string_view name_of(InstructionSet set);

/// What a processor may have on top of a set.
struct Extensions {
  bool dot_products = false;  // VNNI, or Arm's sdot.
  bool bfloat16 = false;      // With AVX2 it is emulated, which is slow but shows what bfloat16 does to a model.
};
Extensions extensions_of(InstructionSet set);

struct Kernels : GemmKernels, WindowKernels, PixelKernels, InferenceKernels, UpdateKernels, LowPrecisionKernels {
  WinogradFamily winograd;

  Products products(Element factors) const {
    switch (factors) {
      case Element::bfloat16: return bfloat16;
      case Element::int16: return int16;
      case Element::uint8: return uint8;
      default: return {multiply, multiply_transposed};
    }
  }
  bool has(Element factors) const { return products(factors).multiply != nullptr; }

  int padded(int channels) const { return round_up(channels, lanes); }
};

Kernels kernels_for(InstructionSet set, Extensions extensions);

}  // namespace darkling::cpu

// Winograd's transforms over tiles. Channels fill the lanes, so nothing is shuffled.
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "devices/cpu/kernels/winograd.cpp"
#include <hwy/foreach_target.h>

#include "devices/cpu/kernels/activations-inl.hpp"
#include "devices/cpu/kernels/winograd_methods-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace darkling::cpu::HWY_NAMESPACE {
namespace {

constexpr int kTaps = 3;
using Transform = void (*)(const Vector*, Vector*);

/// Applies a transform down the columns of a square, then along its rows. read(column, values) gives a column and
/// write(row, values) takes a row; each is called in order.
template <int kFrom, int kTo, Transform kTransform, class Read, class Write>
HWY_INLINE void transform_square(const Read& read, const Write& write) {
  Vector half_done[kTo][kFrom];
  Vector from[kFrom];
  Vector to[kTo];
  DARKLING_UNROLL
  for (int column = 0; column < kFrom; ++column) {
    read(column, from);
    kTransform(from, to);
    DARKLING_UNROLL
    for (int row = 0; row < kTo; ++row) half_done[row][column] = to[row];
  }
  DARKLING_UNROLL
  for (int row = 0; row < kTo; ++row) {
    kTransform(half_done[row], to);
    write(row, to);
  }
}

/// Reads the columns of a square.
template <int kSide>
HWY_INLINE auto columns_of(const float* corner, Index row_stride, Index column_stride) {
  return [=](int column, Vector* values) DARKLING_INLINE {
    const float* cell = opaque(corner) + column * column_stride;
    DARKLING_UNROLL
    for (int row = 0; row < kSide; ++row, cell = opaque(cell + row_stride)) values[row] = load(cell);
  };
}

/// Writes a square's rows one after another.
template <int kSide>
HWY_INLINE auto rows_to(float*& next, Index stride) {
  return [&next, stride](int /*row*/, const Vector* values) DARKLING_INLINE {
    DARKLING_UNROLL
    for (int column = 0; column < kSide; ++column, next = opaque(next + stride)) store(values[column], next);
  };
}

/// Calls visit(row of the matrices, image, tile row, tile column).
template <class Visit>
HWY_INLINE void for_each_tile(const Tiles& tiles, const Visit& visit) {
  auto x = static_cast<int>(tiles.range.begin % tiles.across);
  auto y = static_cast<int>(tiles.range.begin / tiles.across % tiles.down);
  auto n = static_cast<int>(tiles.range.begin / tiles.across / tiles.down);
  for (Index row = 0; row < tiles.range.size(); ++row) {
    visit(row, n, y, x);
    if (++x < tiles.across) continue;
    x = 0;
    if (++y < tiles.down) continue;
    y = 0;
    ++n;
  }
}

/// Transforms squares of `kFrom` cells that start `step` apart. Cells outside the picture are zero.
template <int kFrom, int kTo, Transform kTransform>
void transform_squares(const View in, int step, int pad_y, int pad_x, const Tiles& tiles, const PointMatrices to) {
  for_each_tile(tiles, [&](Index row, int n, int tile_y, int tile_x) DARKLING_INLINE {
    const int top = tile_y * step - pad_y;
    const int left = tile_x * step - pad_x;
    int channel = 0;
    if (top >= 0 && left >= 0 && top + kFrom <= in.height && left + kFrom <= in.width) {
      for (; channel + kLanes <= in.channels; channel += kLanes) {
        float* points = to.data + row * to.row_stride + channel;
        transform_square<kFrom, kTo, kTransform>(
            columns_of<kFrom>(in.at(n, top, left) + channel, in.row_stride, in.pixel_stride),
            rows_to<kTo>(points, to.point_stride));
      }
    }
    if (channel == in.channels) return;

    // At the border, the part that exists is copied into a square of zeros.
    Vector square[kFrom][kFrom];
    for (auto& line : square) std::ranges::fill(line, zero());
    const Range rows = {std::max(0, -top), std::min(kFrom, in.height - top)};
    const Range columns = {std::max(0, -left), std::min(kFrom, in.width - left)};
    for (; channel < in.channels; channel += kLanes) {
      const auto copy = [&](auto access) DARKLING_INLINE {
        for (Index i = rows.begin; i < rows.end && !columns.empty(); ++i) {
          const float* cell = in.at(n, top + i, left + columns.begin) + channel;
          for (Index j = columns.begin; j < columns.end; ++j, cell += in.pixel_stride) square[i][j] = access.load(cell);
        }
      };
      channel + kLanes <= in.channels ? copy(WholeVector()) : copy(FirstLanes{in.channels - channel});
      float* points = to.data + row * to.row_stride + channel;
      transform_square<kFrom, kTo, kTransform>(
          [&](int column, Vector* values) DARKLING_INLINE {
            DARKLING_UNROLL
            for (int i = 0; i < kFrom; ++i) values[i] = square[i][column];
          },
          rows_to<kTo>(points, to.point_stride));
    }
  });
}

template <class Method>
void transform_input(const View& in, int pad_y, int pad_x, const Tiles& tiles, const PointMatrices& to) {
  transform_squares<Method::kInputs, Method::kPoints, Method::input>(in, Method::kOutputs * Method::kStride, pad_y,
                                                                     pad_x, tiles, to);
}

template <class Method>
void transform_gradient(const View& gradient, const Tiles& tiles, const PointMatrices& to) {
  transform_squares<Method::kOutputs, Method::kPoints, Method::output_adjoint>(gradient, Method::kOutputs, 0, 0, tiles,
                                                                               to);
}

template <int kSide>
using Square = Vector[kSide][kSide];

/// Stores as much of a square as lies in the picture.
template <int kSide>
HWY_INLINE void store_square(const Square<kSide>& cells, int n, int top, int left, int channel, const View& residual,
                             const View& out) {
  const auto store_cells = [&](int rows, int columns, auto access, bool adds) DARKLING_INLINE {
    for (int i = 0; i < rows; ++i) {
      float* to = out.at(n, top + i, left) + channel;
      const float* addend = adds ? residual.at(n, top + i, left) + channel : nullptr;
      for (int j = 0; j < columns; ++j) {
        access.store(adds ? cells[i][j] + access.load(addend + j * residual.pixel_stride) : cells[i][j],
                     to + j * out.pixel_stride);
      }
    }
  };
  if (top + kSide > out.height || left + kSide > out.width || channel + kLanes > out.channels) {
    store_cells(std::min(kSide, out.height - top), std::min(kSide, out.width - left),
                FirstLanes{out.channels - channel}, residual.data != nullptr);
  } else if (residual) {
    store_cells(kSide, kSide, WholeVector(), true);
  } else {
    store_cells(kSide, kSide, WholeVector(), false);
  }
}

template <int kSide>
HWY_INLINE void halve(const Square<kSide>& cells, Square<kSide / 2>& maxima) {
  for (int i = 0; i < kSide; i += 2) {
    for (int j = 0; j < kSide; j += 2) {
      maxima[i / 2][j / 2] =
          hn::Max(hn::Max(cells[i][j], cells[i][j + 1]), hn::Max(cells[i + 1][j], cells[i + 1][j + 1]));
    }
  }
}

template <class Method>
void transform_output(const PointMatrices& sums, const Tiles& tiles, const Epilogue& shared_epilogue, bool pool,
                      const View& output) {
  constexpr int kSide = Method::kOutputs;
  const PointMatrices from = sums;
  const Epilogue epilogue = shared_epilogue;
  const View out = output;
  const std::optional<float> slope = negative_slope(epilogue.activation);
  const Leaky leaky = {slope.value_or(1)};
  for_each_tile(tiles, [&](Index row, int n, int tile_y, int tile_x) DARKLING_INLINE {
    for (int channel = 0; channel < out.channels; channel += kLanes) {
      const Vector bias = epilogue.bias != nullptr ? load(epilogue.bias + channel) : zero();
      Square<kSide> cells;
      transform_square<Method::kPoints, kSide, Method::output>(
          columns_of<Method::kPoints>(from.data + row * from.row_stride + channel, Method::kPoints * from.point_stride,
                                      from.point_stride),
          [&](int i, const Vector* values) DARKLING_INLINE {
            DARKLING_UNROLL
            for (int j = 0; j < kSide; ++j) cells[i][j] = leaky.value(values[j] + bias);
          });
      if (!slope) activate_vectors(epilogue.activation, &cells[0][0], kSide * kSide);
      if (pool) {
        Square<kSide / 2> maxima;
        halve<kSide>(cells, maxima);
        store_square<kSide / 2>(maxima, n, tile_y * kSide / 2, tile_x * kSide / 2, channel, {}, out);
      } else {
        store_square<kSide>(cells, n, tile_y * kSide, tile_x * kSide, channel, epilogue.residual, out);
      }
    }
  });
}

/// Calls visit(first tap, first point) for each vector of a panel of filters.
template <class Visit>
HWY_INLINE void for_each_filter_vector(const FilterTaps filters, const PointMatrices matrices, const Visit& visit) {
  for (Index channel = 0; channel < filters.channels; ++channel) {
    for (int lane = 0; lane < filters.stride; lane += kLanes) {
      visit(filters.data + channel * filters.stride + lane, matrices.data + channel * matrices.row_stride + lane);
    }
  }
}

template <class Method>
void expand_filters(const FilterTaps& filters, const PointMatrices& to) {
  const Index tap_stride = filters.tap_stride;
  const Index point_stride = to.point_stride;
  for_each_filter_vector(filters, to, [=](const float* taps, float* points) DARKLING_INLINE {
    transform_square<kTaps, Method::kPoints, Method::filter>(columns_of<kTaps>(taps, kTaps * tap_stride, tap_stride),
                                                             rows_to<Method::kPoints>(points, point_stride));
  });
}

template <class Method>
void collapse_filters(const PointMatrices& from, const FilterTaps& filters) {
  const Index tap_stride = filters.tap_stride;
  const Index point_stride = from.point_stride;
  for_each_filter_vector(filters, from, [=](float* taps, const float* points) DARKLING_INLINE {
    transform_square<Method::kPoints, kTaps, Method::filter_adjoint>(
        columns_of<Method::kPoints>(points, Method::kPoints * point_stride, point_stride),
        [&](int /*row*/, const Vector* values) DARKLING_INLINE {
          DARKLING_UNROLL
          for (int j = 0; j < kTaps; ++j, taps += tap_stride) store(load(taps) + values[j], taps);
        });
  });
}

template <class Method>
WinogradKernels kernels_of() {
  return {Method::kStride,         Method::kOutputs,         square(Method::kPoints),    expand_filters<Method>,
          transform_input<Method>, transform_output<Method>, transform_gradient<Method>, collapse_filters<Method>};
}

}  // namespace

WinogradFamily winograds() { return {kernels_of<LargeTile>(), kernels_of<SmallTile>(), kernels_of<DoubleStride>()}; }

}  // namespace darkling::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace darkling::cpu {
WinogradFamily winograd_kernels(InstructionSet set) { return DARKLING_CALL_FOR(set, winograds); }
}  // namespace darkling::cpu
#endif

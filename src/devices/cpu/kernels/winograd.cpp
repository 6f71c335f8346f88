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

/// Applies a transform down the columns of a square, then along its rows. The outer loops stay rolled, since a whole
/// unrolled tile would not fit the processor's cache of decoded instructions.
template <int kFrom, int kTo, Transform kTransform, class Read, class Write>
HWY_INLINE void transform_square(const Read& read, const Write& write) {
  Vector half_done[kTo][kFrom];
  Vector from[kFrom];
  Vector to[kTo];
  HWY_UNROLL(1)
  for (int column = 0; column < kFrom; ++column) {
    DARKLING_UNROLL
    for (int row = 0; row < kFrom; ++row) from[row] = read(row, column);
    kTransform(from, to);
    DARKLING_UNROLL
    for (int row = 0; row < kTo; ++row) half_done[row][column] = to[row];
  }
  HWY_UNROLL(1)
  for (int row = 0; row < kTo; ++row) {
    kTransform(half_done[row], to);
    DARKLING_UNROLL
    for (int column = 0; column < kTo; ++column) write(row, column, to[column]);
  }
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
    const bool inside = top >= 0 && left >= 0 && top + kFrom <= in.height && left + kFrom <= in.width;
    for (int channel = 0; channel < in.channels; channel += kLanes) {
      float* points = to.data + row * to.row_stride + channel;
      const auto write = [&](int i, int j, Vector value)
                             DARKLING_INLINE { store(value, points + (i * kTo + j) * to.point_stride); };
      if (inside && channel + kLanes <= in.channels) {
        const float* corner = in.at(n, top, left) + channel;
        transform_square<kFrom, kTo, kTransform>(
            [&](int i, int j) DARKLING_INLINE { return load(corner + i * in.row_stride + j * in.pixel_stride); },
            write);
      } else {
        const FirstLanes access = {in.channels - channel};
        transform_square<kFrom, kTo, kTransform>(
            [&](int i, int j) DARKLING_INLINE {
              const bool exists = top + i >= 0 && top + i < in.height && left + j >= 0 && left + j < in.width;
              return exists ? access.load(in.at(n, top + i, left + j) + channel) : zero();
            },
            write);
      }
    }
  });
}

template <class Method>
void transform_input(const View& in, int pad_y, int pad_x, const Tiles& tiles, const PointMatrices& to) {
  transform_squares<Method::kInputs, Method::kPoints, Method::input>(in, Method::kOutputs * Method::kStride, pad_y,
                                                                     pad_x, tiles, to);
}

template <class Method>
void transform_delta(const View& delta, const Tiles& tiles, const PointMatrices& to) {
  transform_squares<Method::kOutputs, Method::kPoints, Method::output_adjoint>(delta, Method::kOutputs, 0, 0, tiles,
                                                                               to);
}

/// Stores as much of a finished square as lies in the picture.
template <int kSide, class Value>
HWY_INLINE void store_square(const Value& value, int n, int top, int left, int channel, const View& residual,
                             const View& out) {
  const auto store_cells = [&](int rows, int columns, auto access) DARKLING_INLINE {
    for (int i = 0; i < rows; ++i) {
      float* to = out.at(n, top + i, left) + channel;
      const float* addend = residual ? residual.at(n, top + i, left) + channel : nullptr;
      for (int j = 0; j < columns; ++j) {
        const Vector y = value(i, j);
        access.store(addend != nullptr ? y + access.load(addend + j * residual.pixel_stride) : y,
                     to + j * out.pixel_stride);
      }
    }
  };
  if (top + kSide <= out.height && left + kSide <= out.width && channel + kLanes <= out.channels) {
    store_cells(kSide, kSide, WholeVector());
  } else {
    store_cells(std::min(kSide, out.height - top), std::min(kSide, out.width - left),
                FirstLanes{out.channels - channel});
  }
}

template <class Method, class Function>
void finish_tiles(const PointMatrices from, const Tiles& tiles, const Epilogue epilogue, Function function, bool pool,
                  const View out) {
  constexpr int kSide = Method::kOutputs;
  for_each_tile(tiles, [&](Index row, int n, int tile_y, int tile_x) DARKLING_INLINE {
    for (int channel = 0; channel < out.channels; channel += kLanes) {
      const float* points = from.data + row * from.row_stride + channel;
      const Vector bias = epilogue.bias != nullptr ? load(epilogue.bias + channel) : zero();
      Vector y[kSide][kSide];
      transform_square<Method::kPoints, kSide, Method::output>(
          [&](int i, int j) DARKLING_INLINE { return load(points + (i * Method::kPoints + j) * from.point_stride); },
          [&](int i, int j, Vector sum) DARKLING_INLINE { y[i][j] = function.value(sum + bias); });
      if (pool) {
        const auto largest = [&](int i, int j) DARKLING_INLINE {
          return hn::Max(hn::Max(y[2 * i][2 * j], y[2 * i][2 * j + 1]),
                         hn::Max(y[2 * i + 1][2 * j], y[2 * i + 1][2 * j + 1]));
        };
        store_square<kSide / 2>(largest, n, tile_y * kSide / 2, tile_x * kSide / 2, channel, {}, out);
      } else {
        store_square<kSide>([&](int i, int j) DARKLING_INLINE { return y[i][j]; }, n, tile_y * kSide, tile_x * kSide,
                            channel, epilogue.residual, out);
      }
    }
  });
}

template <class Method>
void transform_output(const PointMatrices& from, const Tiles& tiles, const Epilogue& epilogue, bool pool,
                      const View& out) {
  with_activation(epilogue.activation,
                  [&](auto function) { finish_tiles<Method>(from, tiles, epilogue, function, pool, out); });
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
    transform_square<kTaps, Method::kPoints, Method::filter>(
        [=](int i, int j) DARKLING_INLINE { return load(taps + (i * kTaps + j) * tap_stride); },
        [=](int i, int j, Vector value)
            DARKLING_INLINE { store(value, points + (i * Method::kPoints + j) * point_stride); });
  });
}

template <class Method>
void collapse_filters(const PointMatrices& from, const FilterTaps& filters) {
  const Index tap_stride = filters.tap_stride;
  const Index point_stride = from.point_stride;
  for_each_filter_vector(filters, from, [=](float* taps, const float* points) DARKLING_INLINE {
    transform_square<Method::kPoints, kTaps, Method::filter_adjoint>(
        [=](int i, int j) DARKLING_INLINE { return load(points + (i * Method::kPoints + j) * point_stride); },
        [=](int i, int j, Vector value) DARKLING_INLINE {
          float* tap = taps + (i * kTaps + j) * tap_stride;
          store(load(tap) + value, tap);
        });
  });
}

template <class Method>
WinogradKernels kernels_of() {
  return {Method::kStride,         Method::kOutputs,         square(Method::kPoints), expand_filters<Method>,
          transform_input<Method>, transform_output<Method>, transform_delta<Method>, collapse_filters<Method>};
}

}  // namespace

WinogradFamily winograds() { return {kernels_of<UnitStride>(), kernels_of<DoubleStride>()}; }

}  // namespace darkling::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace darkling::cpu {
WinogradFamily winograd_kernels(InstructionSet set) { return DARKLING_CALL_FOR(set, winograds); }
}  // namespace darkling::cpu
#endif

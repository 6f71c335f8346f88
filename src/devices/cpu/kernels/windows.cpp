// Windows that slide over each channel on its own: depthwise convolution and max pooling.
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "devices/cpu/kernels/windows.cpp"
#include <hwy/foreach_target.h>

#include <limits>

#include "devices/cpu/kernels/activations-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace darkling::cpu::HWY_NAMESPACE {
namespace {

/// The taps of one window that lie inside the input.
HWY_INLINE Range taps_inside(const WindowAxis& slide, int output, int inputs) {
  const int first = slide.source(output, 0);
  if (slide.dilation == 1) return {std::max(0, -first), std::min(slide.size, inputs - first)};
  return {first < 0 ? divide_up(-first, slide.dilation) : 0,
          std::min(slide.size, divide_up(inputs - first, slide.dilation))};
}

/// One output row of a depthwise convolution.
struct DepthwiseRow {
  WindowAxis slide;
  Pixels in;  // The first input row that counts.
  Index row_step;
  int rows;
  int in_width;
  const float* filters;  // Of that row.
  Index tap_stride;
  const float* bias;
  Leaky activation;
  Pixels addend;
  Pixels out;
  int out_width;
  int channels;
};

/// Sums `kCount` neighbouring outputs, loading each input once. A size of 0 stands for any window.
template <int kSize, int kStride, int kCount, bool kAtEdge, class Access>
HWY_INLINE void sum_neighbours(const DepthwiseRow& row, int x, int channel, Access access, Vector* sums) {
  const int left = row.slide.source(x, 0);
  const Index pixel_stride = row.in.stride;
  const Index tap_stride = row.tap_stride;
  const float* line = row.in.data + channel;
  const float* filters = row.filters + channel;
  const auto exists = [&](int column) DARKLING_INLINE {
    return !kAtEdge || static_cast<unsigned>(column) < static_cast<unsigned>(row.in_width);
  };
  for (int u = 0; u < row.rows; ++u) {
    if constexpr (kSize == 0) {
      for (int v = 0; v < row.slide.size; ++v, filters += tap_stride) {
        DARKLING_UNROLL
        for (int i = 0; i < kCount; ++i) {
          const int column = row.slide.source(x + i, v);
          if (exists(column))
            sums[i] = fma(load(filters), access.load(line + u * row.row_step + column * pixel_stride), sums[i]);
        }
      }
    } else {
      Vector taps[kSize];
      DARKLING_UNROLL
      for (int v = 0; v < kSize; ++v, filters += tap_stride) taps[v] = load(filters);
      Index at = u * row.row_step + left * pixel_stride;
      DARKLING_UNROLL
      for (int column = 0; column < (kCount - 1) * kStride + kSize; ++column, at = opaque(at + pixel_stride)) {
        if (!exists(left + column)) continue;
        const Vector value = access.load(line + at);
        DARKLING_UNROLL
        for (int i = 0; i < kCount; ++i) {
          const int v = column - i * kStride;
          if (v >= 0 && v < kSize) sums[i] = fma(taps[v], value, sums[i]);
        }
      }
    }
  }
}

template <int kSize, int kStride, int kCount, bool kAtEdge, class Access>
HWY_INLINE void finish_neighbours(const DepthwiseRow& row, int x, int channel, Access access) {
  Vector sums[kCount];
  const Vector bias = row.bias != nullptr ? load(row.bias + channel) : zero();
  DARKLING_UNROLL
  for (Vector& sum : sums) sum = bias;
  sum_neighbours<kSize, kStride, kCount, kAtEdge>(row, x, channel, access, sums);
  float* out = row.out[x] + channel;
  const float* addend = row.addend.from(x, channel).data;
  DARKLING_UNROLL
  for (int i = 0; i < kCount; ++i, out = opaque(out + row.out.stride)) {
    if (kAtEdge && x + i >= row.out_width) break;
    Vector y = row.activation.value(sums[i]);
    if (HWY_UNLIKELY(addend != nullptr)) y += access.load(addend + i * row.addend.stride);
    access.store(y, out);
  }
}

template <int kSize, int kStride, int kCount>
void depthwise_row(const DepthwiseRow row) {
  for (int x = 0; x < row.out_width; x += kCount) {
    const bool inside = x + kCount <= row.out_width && row.slide.source(x, 0) >= 0 &&
                        row.slide.source(x + kCount - 1, row.slide.size - 1) < row.in_width;
    const auto finish = [&](auto at_edge) DARKLING_INLINE {
      for_each_vector(row.channels, [&](int channel, auto access) DARKLING_INLINE {
        finish_neighbours<kSize, kStride, kCount, at_edge>(row, x, channel, access);
      });
    };
    inside ? finish(std::false_type()) : finish(std::true_type());
  }
}

template <int kCount>
auto depthwise_row_for(const WindowAxis& slide) {
  if (slide.dilation == 1 && slide.stride <= 2) {
    if (slide.size == 3) return slide.stride == 1 ? depthwise_row<3, 1, kCount> : depthwise_row<3, 2, kCount>;
    if (slide.size == 5) return slide.stride == 1 ? depthwise_row<5, 1, kCount> : depthwise_row<5, 2, kCount>;
    if (slide.size == 7 && slide.stride == 1) return depthwise_row<7, 1, kCount>;
  }
  return depthwise_row<0, 0, kCount>;
}

void depthwise(const Window& window, const View& in, const float* filters, const Epilogue& epilogue, const View& out) {
  // Eight sums hide the latency of the multipliers; five waste less of a narrow row.
  constexpr int kNarrowRow = 40;
  const bool by_five = out.width < kNarrowRow && round_up(out.width, 5) < round_up(out.width, 8);
  const auto compute = by_five ? depthwise_row_for<5>(window.x) : depthwise_row_for<8>(window.x);
  const Index tap_stride = round_up(in.channels, kLanes);
  const std::optional<float> slope = fused_slope(epilogue.activation);
  for (int y = 0; y < out.height; ++y) {
    Range taps = taps_inside(window.y, y, in.height);
    if (taps.empty()) taps = {};
    const int top = taps.empty() ? 0 : window.y.source(y, static_cast<int>(taps.begin));
    const Pixels addend =
        epilogue.residual ? Pixels{epilogue.residual.at(0, y, 0), epilogue.residual.pixel_stride} : Pixels{};
    const Pixels line = {out.at(0, y, 0), out.pixel_stride};
    compute({.slide = window.x,
             .in = {in.at(0, top, 0), in.pixel_stride},
             .row_step = window.y.dilation * in.row_stride,
             .rows = static_cast<int>(taps.size()),
             .in_width = in.width,
             .filters = filters + taps.begin * window.x.size * tap_stride,
             .tap_stride = tap_stride,
             .bias = epilogue.bias,
             .activation = {slope.value_or(1)},
             .addend = slope ? addend : Pixels{},
             .out = line,
             .out_width = out.width,
             .channels = out.channels});
    if (!slope) activate_pixels({out.width, out.channels}, epilogue.activation, line, addend, line);
  }
}

template <class Access>
HWY_INLINE Vector dot_rectangle(const float* a, Index a_row, Index a_step, const float* b, Index b_row, Index b_step,
                                Index rows, Index columns, Access access) {
  constexpr int kChains = 4;
  Vector sums[kChains] = {zero(), zero(), zero(), zero()};
  for (Index y = 0; y < rows; ++y) {
    const auto add = [&](Index x, Vector& sum) DARKLING_INLINE {
      sum = fma(access.load(a + y * a_row + x * a_step), access.load(b + y * b_row + x * b_step), sum);
    };
    Index x = 0;
    for (; x + kChains <= columns; x += kChains) {
      DARKLING_UNROLL
      for (int i = 0; i < kChains; ++i) add(x + i, sums[i]);
    }
    DARKLING_UNROLL
    for (int i = 0; i < kChains - 1; ++i) {
      if (x + i < columns) add(x + i, sums[i]);
    }
  }
  return (sums[0] + sums[1]) + (sums[2] + sums[3]);
}

/// The gradients of row `u` of the taps, all in one pass, which loads each input once for four outputs.
template <int kSize, int kStride>
void add_tap_row(const Window window, int u, const View in, const View gradient, float* filter_gradients) {
  constexpr int kCount = 4;
  constexpr int kColumns = (kCount - 1) * kStride + kSize;
  const Range ys = window.y.inside(u, in.height, gradient.height);
  for_each_vector(in.channels, [&](int channel, auto access) DARKLING_INLINE {
    Vector sums[2][kSize];  // Two sets, for the latency of the multipliers.
    DARKLING_UNROLL
    for (int v = 0; v < kSize; ++v) sums[0][v] = sums[1][v] = zero();
    for (Index y = ys.begin; y < ys.end; ++y) {
      const float* line = in.at(0, window.y.source(static_cast<int>(y), u), 0) + channel;
      for (int x = 0; x < gradient.width; x += kCount) {
        const int left = window.x.source(x, 0);
        const auto add = [&](auto at_edge) DARKLING_INLINE {
          Vector deltas[kCount];
          DARKLING_UNROLL
          for (int i = 0; i < kCount; ++i)
            deltas[i] = at_edge && x + i >= gradient.width ? zero() : access.load(gradient.at(0, y, x + i) + channel);
          Index at = left * in.pixel_stride;
          DARKLING_UNROLL
          for (int column = 0; column < kColumns; ++column, at = opaque(at + in.pixel_stride)) {
            if (at_edge && static_cast<unsigned>(left + column) >= static_cast<unsigned>(in.width)) continue;
            const Vector value = access.load(line + at);
            DARKLING_UNROLL
            for (int i = 0; i < kCount; ++i) {
              const int v = column - i * kStride;
              if (v >= 0 && v < kSize) sums[i % 2][v] = fma(deltas[i], value, sums[i % 2][v]);
            }
          }
        };
        left >= 0 && left + kColumns <= in.width&& x + kCount <= gradient.width ? add(std::false_type())
                                                                                : add(std::true_type());
      }
    }
    DARKLING_UNROLL
    for (int v = 0; v < kSize; ++v) {
      float* to = filter_gradients + Index{u * kSize + v} * round_up(in.channels, kLanes) + channel;
      store(load(to) + (sums[0][v] + sums[1][v]), to);
    }
  });
}

void depthwise_filter_gradients(const Window& window, const View& in, const View& gradient, float* filter_gradients) {
  if (const WindowAxis x = window.x; x.dilation == 1 && x.stride <= 2 && (x.size == 3 || x.size == 5)) {
    const auto add = x.size == 3 ? (x.stride == 1 ? add_tap_row<3, 1> : add_tap_row<3, 2>)
                                 : (x.stride == 1 ? add_tap_row<5, 1> : add_tap_row<5, 2>);
    for (int u = 0; u < window.y.size; ++u) add(window, u, in, gradient, filter_gradients);
    return;
  }
  for (int u = 0; u < window.y.size; ++u) {
    const Range ys = window.y.inside(u, in.height, gradient.height);
    for (int v = 0; v < window.x.size; ++v, filter_gradients += round_up(in.channels, kLanes)) {
      const Range xs = window.x.inside(v, in.width, gradient.width);
      if (ys.empty() || xs.empty()) continue;
      const float* a =
          in.at(0, window.y.source(static_cast<int>(ys.begin), u), window.x.source(static_cast<int>(xs.begin), v));
      const float* b = gradient.at(0, ys.begin, xs.begin);
      for_each_vector(in.channels, [&](int channel, auto access) DARKLING_INLINE {
        const Vector sum =
            dot_rectangle(a + channel, window.y.stride * in.row_stride, window.x.stride * in.pixel_stride, b + channel,
                          gradient.row_stride, gradient.pixel_stride, ys.size(), xs.size(), access);
        store(load(filter_gradients + channel) + sum, filter_gradients + channel);
      });
    }
  }
}

template <class Lane>
HWY_INLINE Vector larger(Vector a, Vector b) {
#if DARKLING_LOW_PRECISION
  const hn::Repartition<Lane, Floats> lanes;
  return hn::BitCast(Floats(), hn::Max(hn::BitCast(lanes, a), hn::BitCast(lanes, b)));
#else
  return hn::Max(a, b);
#endif
}

template <class Lane>
HWY_INLINE void store_largest(const float* first, Index step, Index count, int channels, float* to) {
  for_each_vector(channels, [=](int channel, auto access) DARKLING_INLINE {
    Vector largest = access.load(first + channel);
    for (Index i = 1; i < count; ++i) largest = larger<Lane>(largest, access.load(first + i * step + channel));
    access.store(largest, to + channel);
  });
}

/// Whole 2x2 blocks, as most networks' pools have.
template <class Lane>
void max_pool_2x2(const View in, const View out) {
  for (int y = 0; y < out.height; ++y) {
    for (int x = 0; x < out.width; ++x) {
      const float* top = in.at(0, Index{2} * y, Index{2} * x);
      const float* bottom = top + in.row_stride;
      float* to = out.at(0, y, x);
      for_each_vector(in.channels, [&](int channel, auto access) DARKLING_INLINE {
        const auto column = [&](Index at) DARKLING_INLINE {
          return larger<Lane>(access.load(top + at), access.load(bottom + at));
        };
        access.store(larger<Lane>(column(channel), column(in.pixel_stride + channel)), to + channel);
      });
    }
  }
}

/// The maximum is separable. Down the columns, then along the row, is 26 loads for a 13x13 window in place of 169.
template <class Lane>
void pool_words(const Window window, const View in, float* scratch, const View out) {
  if (window.y.halves(in.height) && window.x.halves(in.width)) return max_pool_2x2<Lane>(in, out);
  const Pixels columns = {scratch, round_up(in.channels, kLanes)};
  for (int y = 0; y < out.height; ++y) {
    const Range rows = taps_inside(window.y, y, in.height);
    const float* top = in.at(0, window.y.source(y, static_cast<int>(rows.begin)), 0);
    if (in.channels == in.pixel_stride && in.channels == columns.stride) {
      store_largest<Lane>(top, in.row_stride, rows.size(), in.width * in.channels, scratch);
    } else {
      for (int x = 0; x < in.width; ++x)
        store_largest<Lane>(top + x * in.pixel_stride, in.row_stride, rows.size(), in.channels, columns[x]);
    }
    for (int x = 0; x < out.width; ++x) {
      const Range taps = taps_inside(window.x, x, in.width);
      store_largest<Lane>(columns[window.x.source(x, static_cast<int>(taps.begin))], columns.stride, taps.size(),
                          in.channels, out.at(0, y, x));
    }
  }
}

void max_pool(const Window& window, const View& in, float* scratch, const View& out) {
  (in.coding.is_float() ? pool_words<float> : pool_words<std::uint8_t>)(window, in.in_words(), scratch, out.in_words());
}

void max_pool_backward(const Window window, const View in, const View out_gradient, const View in_gradient) {
  for (int y = 0; y < out_gradient.height; ++y) {
    const Range rows = taps_inside(window.y, y, in.height);
    for (int x = 0; x < out_gradient.width; ++x) {
      const Range columns = taps_inside(window.x, x, in.width);
      const int top = window.y.source(y, static_cast<int>(rows.begin));
      const int left = window.x.source(x, static_cast<int>(columns.begin));
      const auto for_each_cell = [&](const auto& visit) DARKLING_INLINE {
        for (Index i = top; i < top + rows.size(); ++i) {
          for (Index j = left; j < left + columns.size(); ++j) visit(i, j);
        }
      };
      for_each_vector(in.channels, [&](int channel, auto access) DARKLING_INLINE {
        Vector largest = splat(std::numeric_limits<float>::lowest());
        for_each_cell([&](Index i, Index j)
                          DARKLING_INLINE { largest = hn::Max(largest, access.load(in.at(0, i, j) + channel)); });
        Vector unclaimed = access.load(out_gradient.at(0, y, x) + channel);
        for_each_cell([&](Index i, Index j) DARKLING_INLINE {
          const auto wins = access.load(in.at(0, i, j) + channel) == largest;
          float* to = in_gradient.at(0, i, j) + channel;
          access.store(access.load(to) + hn::IfThenElseZero(wins, unclaimed), to);
          unclaimed = hn::IfThenZeroElse(wins, unclaimed);
        });
      });
    }
  }
}

}  // namespace

WindowKernels window_kernels() { return {depthwise, depthwise_filter_gradients, max_pool, max_pool_backward}; }

}  // namespace darkling::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

// Kernels that treat each pixel on its own, and sums over pixels.
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "devices/cpu/kernels/pixels.cpp"
#include <hwy/foreach_target.h>

#include "devices/cpu/kernels/activations-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace darkling::cpu::HWY_NAMESPACE {
namespace {

/// Calls visit(pixels, channel, access) for blocks that stay in the first-level cache. Within a block one vector of
/// channels is taken through all the pixels, so its constants and sums stay in registers.
template <class Visit>
HWY_INLINE void for_each_strip(Extent extent, const Visit& visit) {
  constexpr int kBlockFloats = 1024;
  constexpr int kLeastPixels = 8;
  const Index block = std::max(kLeastPixels, kBlockFloats / extent.channels);
  for (Index first = 0; first < extent.pixels; first += block) {
    const Range pixels = {first, std::min(first + block, extent.pixels)};
    for_each_vector(extent.channels, [&](int channel, auto access) DARKLING_INLINE { visit(pixels, channel, access); });
  }
}

/// A vector of a strip, while its place in the next strip is drawn in: the processor cannot follow this order itself.
HWY_INLINE float* in_strip(Pixels array, Range strip, Index pixel, int channel) {
  prefetch(array[pixel] + channel, strip.size() * array.stride);
  return array[pixel] + channel;
}

HWY_INLINE void add_to(float* sum, Vector value) { store(load(sum) + value, sum); }

/// A ChannelMap for one vector of channels.
struct VectorMap {
  Vector centre;
  Vector scale;
  Vector shift;

  HWY_INLINE VectorMap(const ChannelMap& map, int channel)
      : centre(load(map.centre + channel)), scale(load(map.scale + channel)), shift(load(map.shift + channel)) {}
};

void axpby(Extent extent, float a, Pixels x, float b, Pixels y, Pixels out) {
  for (Index pixel = 0; pixel < extent.pixels; ++pixel) {
    for_each_vector(extent.channels, [&](int channel, auto access) DARKLING_INLINE {
      Vector sum = x ? splat(a) * access.load(x[pixel] + channel) : zero();
      if (y) sum = fma(b, access.load(y[pixel] + channel), sum);
      access.store(sum, out[pixel] + channel);
    });
  }
}

void copy(Extent extent, Pixels from, Pixels to) {
  for (Index pixel = 0; pixel < extent.pixels; ++pixel) {
    for_each_vector(extent.channels, [&](int channel, auto access) DARKLING_INLINE {
      access.store(access.load(from[pixel] + channel), to[pixel] + channel);
    });
  }
}

void gate(Extent extent, Pixels x, Pixels gates, Pixels addend, Pixels out) {
  for (Index pixel = 0; pixel < extent.pixels; ++pixel) {
    for_each_vector(extent.channels, [&](int channel, auto access) DARKLING_INLINE {
      const Vector start = addend ? access.load(addend[pixel] + channel) : zero();
      access.store(fma(access.load(x[pixel] + channel), access.load(gates[pixel] + channel), start),
                   out[pixel] + channel);
    });
  }
}

void map(Extent extent, const ChannelMap& constants, Pixels x, Pixels out) {
  with_activation(constants.activation, [=](auto function) {
    for_each_strip(extent, [=](Range pixels, int channel, auto access) DARKLING_INLINE {
      const VectorMap map(constants, channel);
      for (Index pixel = pixels.begin; pixel < pixels.end; ++pixel) {
        const Vector offset = access.load(in_strip(x, pixels, pixel, channel)) - map.centre;
        access.store(function.value(fma(map.scale, offset, map.shift)), in_strip(out, pixels, pixel, channel));
      }
    });
  });
}

void sum_moments(Extent extent, const float* centres, Pixels x, ChannelSums sums) {
  for_each_strip(extent, [=](Range pixels, int channel, auto access) DARKLING_INLINE {
    const Vector centre = load(centres + channel);
    Vector first = zero();
    Vector second = zero();
    Index pixel = pixels.begin;
    // Pairs halve the chains of dependent additions.
    for (; pixel + 2 <= pixels.end; pixel += 2) {
      const Vector a = access.load(in_strip(x, pixels, pixel, channel)) - centre;
      const Vector b = access.load(in_strip(x, pixels, pixel + 1, channel)) - centre;
      first += a + b;
      second += fma(a, a, b * b);
    }
    const Vector last = pixel < pixels.end ? access.load(in_strip(x, pixels, pixel, channel)) - centre : zero();
    add_to(sums.first + channel, first + last);
    add_to(sums.second + channel, fma(last, last, second));
  });
}

void sum_gradients(Extent extent, const ChannelMap& constants, Pixels x, Pixels gradient, ChannelSums sums,
                   Pixels kept) {
  with_activation(constants.activation, [=](auto function) {
    for_each_strip(extent, [=](Range pixels, int channel, auto access) DARKLING_INLINE {
      const VectorMap map(constants, channel);
      Vector first = zero();
      Vector second = zero();
      for (Index pixel = pixels.begin; pixel < pixels.end; ++pixel) {
        const Vector offset = access.load(in_strip(x, pixels, pixel, channel)) - map.centre;
        const Vector g = access.load(in_strip(gradient, pixels, pixel, channel)) *
                         function.derivative(fma(map.scale, offset, map.shift));
        if (kept) access.store(g, in_strip(kept, pixels, pixel, channel));
        first += g;
        second = fma(g, offset, second);
      }
      add_to(sums.first + channel, first);
      add_to(sums.second + channel, second);
    });
  });
}

void map_backward(Extent extent, const ChannelMap& constants, ChannelSums terms, Pixels x, Pixels gradient,
                  Pixels addend, Pixels out) {
  with_activation(constants.activation, [=](auto function) {
    for_each_strip(extent, [=](Range pixels, int channel, auto access) DARKLING_INLINE {
      const VectorMap map(constants, channel);
      const Vector constant = load(terms.first + channel);
      const Vector linear = load(terms.second + channel);
      for (Index pixel = pixels.begin; pixel < pixels.end; ++pixel) {
        const Vector offset = access.load(in_strip(x, pixels, pixel, channel)) - map.centre;
        const Vector g = access.load(in_strip(gradient, pixels, pixel, channel)) *
                         function.derivative(fma(map.scale, offset, map.shift));
        Vector result = fma(map.scale, g, fma(linear, offset, constant));
        if (addend) result += access.load(in_strip(addend, pixels, pixel, channel));
        access.store(result, in_strip(out, pixels, pixel, channel));
      }
    });
  });
}

void dropout(Extent extent, Dropout op, std::uint32_t seed, Index first, Pixels x, Pixels addend, Pixels out) {
  auto element = static_cast<std::uint32_t>(first * extent.channels);
  if (x.stride == extent.channels && out.stride == x.stride && (!addend || addend.stride == x.stride)) {
    extent = {1, static_cast<int>(extent.pixels * extent.channels)};
  }
  // Plain loops, which the compiler vectorises, keep the hash in one place.
  for (Index pixel = 0; pixel < extent.pixels; ++pixel, element += extent.channels) {
    const float* from = x[pixel];
    const float* other = addend.from(pixel).data;
    float* to = out[pixel];
    if (other != nullptr) {
      for (int c = 0; c < extent.channels; ++c) to[c] = from[c] * op.factor(seed, element + c) + other[c];
    } else {
      for (int c = 0; c < extent.channels; ++c) to[c] = from[c] * op.factor(seed, element + c);
    }
  }
}

constexpr int kBlock = kLanes >= 4 ? 4 : 1;

HWY_INLINE void transpose_block(const float* from, [[maybe_unused]] Index from_stride, float* to,
                                [[maybe_unused]] Index to_stride) {
#if HWY_TARGET == HWY_SCALAR
  *to = *from;
#else
  const hn::FixedTag<float, 4> quad;
  hn::Vec<decltype(quad)> rows[4];
  DARKLING_UNROLL
  for (int i = 0; i < 4; ++i) rows[i] = hn::LoadU(quad, from + i * from_stride);
  const auto low_even = hn::InterleaveLower(quad, rows[0], rows[2]);
  const auto low_odd = hn::InterleaveLower(quad, rows[1], rows[3]);
  const auto high_even = hn::InterleaveUpper(quad, rows[0], rows[2]);
  const auto high_odd = hn::InterleaveUpper(quad, rows[1], rows[3]);
  hn::StoreU(hn::InterleaveLower(quad, low_even, low_odd), quad, to);
  hn::StoreU(hn::InterleaveUpper(quad, low_even, low_odd), quad, to + to_stride);
  hn::StoreU(hn::InterleaveLower(quad, high_even, high_odd), quad, to + 2 * to_stride);
  hn::StoreU(hn::InterleaveUpper(quad, high_even, high_odd), quad, to + 3 * to_stride);
#endif
}

void transpose(Index rows, Index columns, const float* from, Index from_stride, float* to, Index to_stride) {
  if ((rows == 1 && to_stride == 1) || (columns == 1 && from_stride == 1)) {
    std::copy_n(from, rows * columns, to);
    return;
  }
  if (rows == 3 && to_stride == 3) {  // A colour picture on its way in.
    for (; columns >= kLanes; columns -= kLanes, from += kLanes, to += 3 * kLanes) {
      hn::StoreInterleaved3(load(from), load(from + from_stride), load(from + 2 * from_stride), Floats(), to);
    }
  }
  // A band of 16 rows fills whole cache lines of the result.
  constexpr Index kBand = 16;
  const Index whole_rows = rows / kBlock * kBlock;
  const Index whole_columns = columns / kBlock * kBlock;
  for (Index band = 0; band < whole_rows; band += kBand) {
    for (Index j = 0; j < whole_columns; j += kBlock) {
      // The result's rows are too many for the processor to follow by itself.
      for (int q = 0; q < kBlock; ++q) prefetch(to + (j + q) * to_stride, band + 2 * kBand);
      for (int q = 0; q < kBlock; ++q)
        prefetch(from, (band + kBand + (j + q) % kBand) * from_stride + j / kBand * kBand);
      for (Index i = band; i < std::min(band + kBand, whole_rows); i += kBlock) {
        transpose_block(from + i * from_stride + j, from_stride, to + j * to_stride + i, to_stride);
      }
    }
  }
  for (Index i = whole_columns == columns ? whole_rows : 0; i < rows; ++i) {
    for (Index j = i < whole_rows ? whole_columns : 0; j < columns; ++j)
      to[j * to_stride + i] = from[i * from_stride + j];
  }
}

}  // namespace

PixelKernels pixel_kernels() {
  return {axpby, copy, gate, activate_pixels, map, sum_moments, sum_gradients, map_backward, dropout, transpose};
}

}  // namespace darkling::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

// Kernels for the ops without gradients.
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "devices/cpu/kernels/inference.cpp"
#include <hwy/foreach_target.h>

#include <limits>

#include "devices/cpu/kernels/activations-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace darkling::cpu::HWY_NAMESPACE {
namespace {

template <class Function>
void combine(Extent extent, Operand x, Operand y, Pixels out, const Function& function) {
  for (Index pixel = 0; pixel < extent.pixels; ++pixel) {
    for_each_vector(extent.channels, [&](int channel, auto access) DARKLING_INLINE {
      const auto at = [&](const Operand& one) DARKLING_INLINE {
        return one.has_one_channel ? splat(*one.pixels[pixel]) : access.load(one.pixels[pixel] + channel);
      };
      access.store(function(at(x), at(y)), out[pixel] + channel);
    });
  }
}

void elementwise(Extent extent, const Elementwise& op, Operand x, Operand y, Pixels out) {
  const auto with = [&](const auto& function) { combine(extent, x, y, out, function); };
  using enum Elementwise::Function;
  switch (op.function) {
    case add: return with([](Vector a, Vector b) DARKLING_INLINE { return a + b; });
    case subtract: return with([](Vector a, Vector b) DARKLING_INLINE { return a - b; });
    case multiply: return with([](Vector a, Vector b) DARKLING_INLINE { return a * b; });
    case divide: return with([](Vector a, Vector b) DARKLING_INLINE { return a / b; });
    case prelu: return with([](Vector a, Vector b) DARKLING_INLINE { return hn::IfThenElse(a < zero(), a * b, a); });
    case quantize:
      return with([coding = op.coding](Vector a, Vector /*same*/) DARKLING_INLINE {
        const auto low = static_cast<float>(-coding.zero_point);
        return splat(coding.scale) * Clamp{low, low + 255}.value(hn::Round(a * splat(1 / coding.scale)));
      });
    default: break;
  }
  for (Index pixel = 0; pixel < extent.pixels; ++pixel) {
    for (int c = 0; c < extent.channels; ++c)
      out[pixel][c] = op(x.pixels[pixel][x.has_one_channel ? 0 : c], y.pixels[pixel][y.has_one_channel ? 0 : c]);
  }
}

void gather(Extent extent, std::span<const Shuffle> shuffles, const float* arena, Pixels out) {
  static_assert(kLanes <= Shuffle::kMostLanes);
  const hn::RebindToSigned<Floats> integers;
  const hn::Rebind<std::uint8_t, Floats> bytes;
  // A few pixels at a time, which share the unpacking of each shuffle.
  constexpr Index kTogether = 8;
  for (Index first = 0; first < extent.pixels; first += kTogether) {
    const Index count = std::min(kTogether, extent.pixels - first);
    Vector vectors[kTogether];
    for (Vector& vector : vectors) vector = zero();
    int channel = 0;
    for (const Shuffle& shuffle : shuffles) {
      const auto lanes = hn::PromoteTo(integers, hn::LoadU(bytes, shuffle.lanes.data()));
      const auto is_own = hn::RebindMask(Floats(), lanes < hn::Set(integers, kLanes));
      const auto order = hn::IndicesFromVec(Floats(), lanes & hn::Set(integers, kLanes - 1));
      const FirstLanes source(shuffle.count);
      const FirstLanes target(extent.channels - channel);
      const float* from = arena + shuffle.from + first * shuffle.step;
      DARKLING_UNROLL
      for (Index i = 0; i < kTogether; ++i) {
        if (i >= count) break;
        vectors[i] =
            hn::IfThenElse(is_own, hn::TableLookupLanes(source.load(from + i * shuffle.step), order), vectors[i]);
        if (shuffle.is_last) target.store(vectors[i], out[first + i] + channel);
      }
      if (shuffle.is_last) channel += kLanes;
    }
  }
}

void resample(const Resample& op, const View& in, int y, Pixels out) {
  for (int x = 0; x < op.x.size(); ++x) {
    for_each_vector(in.channels, [&](int channel, auto access) DARKLING_INLINE {
      Vector sum = zero();
      for (int u = y * op.y.taps; u < (y + 1) * op.y.taps; ++u) {
        const float* line = in.at(0, op.y.sources[u], 0) + channel;
        Vector across = zero();
        for (int v = x * op.x.taps; v < (x + 1) * op.x.taps; ++v)
          across = fma(op.x.weights[v], access.load(line + op.x.sources[v] * in.pixel_stride), across);
        sum = fma(op.y.weights[u], across, sum);
      }
      access.store(sum, out[x] + channel);
    });
  }
}

HWY_INLINE Vector own_lanes(WholeVector /*access*/, Vector x, Vector /*otherwise*/) { return x; }
HWY_INLINE Vector own_lanes(FirstLanes access, Vector x, Vector otherwise) {
  return hn::IfThenElse(access.mask, x, otherwise);
}

void layer_norm(Extent extent, float epsilon, Pixels x, const float* scale, const float* shift, Pixels out) {
  const Vector share = splat(1 / static_cast<float>(extent.channels));
  for (Index pixel = 0; pixel < extent.pixels; ++pixel) {
    Vector sum = zero();
    for_each_vector(extent.channels,
                    [&](int channel, auto access) DARKLING_INLINE { sum += access.load(x[pixel] + channel); });
    const Vector mean = hn::SumOfLanes(Floats(), sum) * share;
    Vector squares = zero();
    for_each_vector(extent.channels, [&](int channel, auto access) DARKLING_INLINE {
      const Vector offset = own_lanes(access, access.load(x[pixel] + channel) - mean, zero());
      squares = fma(offset, offset, squares);
    });
    const Vector gain = splat(1) / hn::Sqrt(fma(hn::SumOfLanes(Floats(), squares), share, splat(epsilon)));
    for_each_vector(extent.channels, [&](int channel, auto access) DARKLING_INLINE {
      access.store(fma((access.load(x[pixel] + channel) - mean) * gain, access.load(scale + channel),
                       access.load(shift + channel)),
                   out[pixel] + channel);
    });
  }
}

void softmax(Extent extent, Pixels x, Pixels out) {
  // Each pass takes several pixels, whose long chains of latency then overlap.
  constexpr Index kTogether = 8;
  const Vector lowest = splat(std::numeric_limits<float>::lowest());
  for (Index first = 0; first < extent.pixels; first += kTogether) {
    const Index count = std::min(kTogether, extent.pixels - first);
    Vector totals[kTogether];
    for (Index i = 0; i < count; ++i) {
      Vector largest = lowest;
      for_each_vector(extent.channels, [&](int channel, auto access) DARKLING_INLINE {
        largest = hn::Max(largest, own_lanes(access, access.load(x[first + i] + channel), lowest));
      });
      totals[i] = hn::MaxOfLanes(Floats(), largest);
    }
    for (Index i = 0; i < count; ++i) {
      Vector sum = zero();
      for_each_vector(extent.channels, [&](int channel, auto access) DARKLING_INLINE {
        const Vector term = exponential(access.load(x[first + i] + channel) - totals[i]);
        access.store(term, out[first + i] + channel);
        sum += own_lanes(access, term, zero());
      });
      totals[i] = sum;
    }
    for (Index i = 0; i < count; ++i) {
      const Vector share = splat(1) / hn::SumOfLanes(Floats(), totals[i]);
      for_each_vector(extent.channels, [&](int channel, auto access) DARKLING_INLINE {
        access.store(access.load(out[first + i] + channel) * share, out[first + i] + channel);
      });
    }
  }
}

}  // namespace

InferenceKernels inference_kernels() { return {elementwise, gather, resample, layer_norm, softmax}; }

}  // namespace darkling::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

// Winograd's methods with products in bfloat16 and in int16.
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "devices/cpu/kernels/low_precision_winograd.cpp"
#include <hwy/foreach_target.h>

#include <bit>

#include "devices/cpu/kernels/codings-inl.hpp"
#include "devices/cpu/kernels/winograd_tiles-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace darkling::cpu::HWY_NAMESPACE {
#if DARKLING_LOW_PRECISION && HWY_ARCH_X86
namespace {

/// Transforms in float32, and rounds only the factors.
struct BfloatInputs : FloatInputs {
  static constexpr int kWordsStored = kLanes / 2;
  static HWY_INLINE void write(Lanes points, float* to) { store_encoded(ToBfloat16(), points, to); }
};

/// Bytes grow at most 68-fold in a transform, so they fit 16 bits.
struct ByteInputs {
  using Shorts = hn::Repartition<std::uint16_t, Floats>;
  using Bytes = hn::Rebind<std::uint8_t, Shorts>;
  using Lanes = hn::Vec<Shorts>;
  static constexpr int kWordsRead = kLanes / 2;
  static constexpr int kWordsStored = kLanes;

  static HWY_INLINE Lanes padding(const Coding& coding) {
    return hn::Set(Shorts(), static_cast<std::uint16_t>(coding.zero_point));
  }
  static HWY_INLINE Lanes read(const float* from) {
    return hn::PromoteTo(Shorts(), hn::LoadU(Bytes(), reinterpret_cast<const std::uint8_t*>(from)));
  }
  static HWY_INLINE Lanes read(const float* from, int words) {
    return hn::PromoteTo(Shorts(), hn::BitCast(Bytes(), hn::LowerHalf(FirstLanes(words).load(from))));
  }
  static HWY_INLINE void write(Lanes points, float* to) { store(hn::BitCast(Floats(), points), to); }
};

/// The transformed sums are kGain² times the true ones, modulo 2³². The odd part of that factor has an inverse there,
/// so a sum is recovered exactly even though the products on the way to it have overflowed.
template <unsigned kGain>
struct IntegerSums {
  using Lanes = hn::Vec<Words>;
  static constexpr int kSpareBits = 2 * std::countr_zero(kGain);
  static constexpr unsigned kOddPart = kGain * kGain >> kSpareBits;
  static constexpr unsigned kInverse = kOddPart == 9 ? 0x38e38e39 : 1;
  static_assert(kOddPart * kInverse == 1);

  static HWY_INLINE Lanes read(const float* from) { return hn::BitCast(Words(), load(from)); }
  static HWY_INLINE Vector finish(Lanes sum, Vector scale, Vector bias) {
    const Vector shifted = from_int32(hn::BitCast(Floats(), sum * hn::Set(Words(), kInverse)));
    return fma(shifted, scale * splat(1.0f / (1 << kSpareBits)), bias);
  }
  static HWY_INLINE void with_store(const View& out, const auto& use) {
    if (out.coding.is_float()) return FloatSums::with_store(out, use);
    use([encoder = ToBytes(out.coding)](Vector values, float* to, auto access)
            DARKLING_INLINE { store_encoded(encoder, values, to, access.count); });
  }
};

template <class Method>
WinogradKernels on_bytes() {
  using Sums = IntegerSums<Method::kGain>;
  return {Element::int16,
          Method::kStride,
          Method::kOutputs,
          square(Method::kPoints),
          Index{1} << (31 - Sums::kSpareBits),
          transform_filters<Method, Method::kGain>,
          transform_input<Method, ByteInputs>,
          transform_output<Method, Sums>};
}

/// Only the input's transform differs from the method in float32.
template <class Method>
WinogradKernels on_bfloats(WinogradKernels method) {
  method.factors = Element::bfloat16;
  method.transform_input = transform_input<Method, BfloatInputs>;
  return method;
}

}  // namespace
#endif

WinogradFamily low_precision_winograd([[maybe_unused]] const WinogradFamily& floats) {
#if DARKLING_LOW_PRECISION && HWY_ARCH_X86
  return {on_bfloats<F4x3>(floats[0]),
          on_bfloats<F2x3>(floats[1]),
          on_bfloats<StridedF4x3>(floats[2]),
          on_bytes<IntegerF4x3>(),
          on_bytes<F2x3>(),
          on_bytes<StridedF4x3>()};
#else
  return {};
#endif
}

}  // namespace darkling::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

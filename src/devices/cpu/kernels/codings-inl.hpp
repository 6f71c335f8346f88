// From floats to bfloat16 and to bytes.
#if defined(DARKLING_CODINGS_INL) == defined(HWY_TARGET_TOGGLE)
#ifdef DARKLING_CODINGS_INL
#undef DARKLING_CODINGS_INL
#else
#define DARKLING_CODINGS_INL
#endif

#include <bit>

#include "devices/cpu/kernels/vectors-inl.hpp"

#if DARKLING_LOW_PRECISION
HWY_BEFORE_NAMESPACE();
namespace darkling::cpu::HWY_NAMESPACE {

using Ints = hn::RebindToSigned<Floats>;
using Words = hn::RebindToUnsigned<Floats>;

/// Rounds to the nearest bfloat16, ties to even.
struct ToBfloat16 {
  static constexpr int kPerWord = 2;
  using Narrow = hn::Rebind<std::uint16_t, Floats>;

  /// In the low half of each word.
  static HWY_INLINE hn::Vec<Words> in_words(Vector x) {
    const auto bits = hn::BitCast(Words(), x);
    return hn::ShiftRight<16>(bits + hn::Set(Words(), 0x7fff) + (hn::ShiftRight<16>(bits) & hn::Set(Words(), 1)));
  }

  /// Each word has a lane of both.
  static HWY_INLINE hn::Vec<Words> pairs(Vector low, Vector high) {
#if HWY_TARGET == HWY_AVX3
    using Halves = hn::Repartition<std::uint16_t, Floats>;
    const auto lane = hn::Iota(Words(), 0);
    const auto order = hn::BitCast(Halves(), lane | hn::ShiftLeft<16>(lane + hn::Set(Words(), kLanes)));
    hn::Vec<Words> words;
    DARKLING_INSTRUCTION(
        words.raw = _mm512_permutexvar_epi16(order.raw, std::bit_cast<__m512i>(_mm512_cvtne2ps_pbh(high.raw, low.raw))),
        "vcvtne2ps2bf16 %1, %2, %0; vpermw %0, %3, %0"
        : "=&v"(words.raw)
        : "v"(low.raw), "v"(high.raw), "v"(order.raw));
    return words;
#else
    return in_words(low) | hn::ShiftLeft<16>(in_words(high));
#endif
  }

  HWY_INLINE hn::Vec<Narrow> operator()(Vector x) const {
#if HWY_TARGET == HWY_AVX3
    hn::Vec<Narrow> halves;
    DARKLING_INSTRUCTION(halves.raw = std::bit_cast<__m256i>(_mm512_cvtneps_pbh(x.raw)), "vcvtneps2bf16 %1, %0"
                         : "=v"(halves.raw)
                         : "v"(x.raw));
    return halves;
#else
    return hn::DemoteTo(Narrow(), hn::BitCast(Ints(), in_words(x)));
#endif
  }
};

/// As Coding::quantize().
struct ToBytes {
  static constexpr int kPerWord = 4;
  using Narrow = hn::Rebind<std::uint8_t, Floats>;
  // Adding this rounds a float to a whole number, and leaves that in its low bits.
  static constexpr float kShift = 0x1.8p23f;

  Vector inverse;
  Vector lowest;

  HWY_INLINE explicit ToBytes(const Coding& coding)
      : inverse(splat(1 / coding.scale)), lowest(splat(kShift - static_cast<float>(coding.zero_point))) {}

  /// Not yet cut off at 255.
  HWY_INLINE hn::Vec<Ints> in_words(Vector x) const {
    return hn::BitCast(Ints(), hn::Max(fma(x, inverse, splat(kShift)), lowest)) - hn::BitCast(Ints(), lowest);
  }
  HWY_INLINE hn::Vec<Narrow> operator()(Vector x) const { return hn::DemoteTo(Narrow(), in_words(x)); }
};

/// Stores `count` channels of a vector, from the start of a word on.
template <class Encoder>
HWY_INLINE void store_encoded(const Encoder& encoder, Vector x, float* to, int count = kLanes) {
  using Lane = hn::TFromD<typename Encoder::Narrow>;
  if (HWY_LIKELY(count >= kLanes))
    return hn::StoreU(encoder(x), typename Encoder::Narrow(), reinterpret_cast<Lane*>(to));
  Lane lanes[kLanes];
  hn::StoreU(encoder(x), typename Encoder::Narrow(), lanes);
  std::memcpy(to, lanes, count * sizeof(Lane));
}

}  // namespace darkling::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();
#endif

#endif

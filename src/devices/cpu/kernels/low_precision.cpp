// Matrix products on bfloat16, int16 and bytes, and the rounding of their factors.
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "devices/cpu/kernels/low_precision.cpp"
#include <hwy/foreach_target.h>

#include "devices/cpu/kernels/codings-inl.hpp"
#include "devices/cpu/kernels/tiles-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace darkling::cpu::HWY_NAMESPACE {
#if DARKLING_LOW_PRECISION
namespace {

struct IntegerProduct {
  static constexpr bool kSumsFloats = false;
  static HWY_INLINE Vector broadcast(const float* word) {
    float bits = 0;
    std::memcpy(&bits, word, sizeof bits);
    return splat(bits);
  }
};

#if HWY_ARCH_X86

// AVX-VNNI has the instructions of AVX-512 VNNI under a shorter prefix.
#undef DARKLING_VNNI
#undef DARKLING_DOT
#if HWY_TARGET == HWY_AVX2
#define DARKLING_VNNI "%{vex%} "
#define DARKLING_DOT(name) _mm256_##name##_avx_epi32
#else
#define DARKLING_VNNI ""
#define DARKLING_DOT(name) _mm512_##name##_epi32
#endif

template <class Lane>
HWY_INLINE auto as(Vector bits) {
  return hn::BitCast(hn::Repartition<Lane, Floats>(), bits);
}
[[maybe_unused]] HWY_INLINE Vector from_raw(decltype(hn::Vec<Ints>::raw) raw) {
  return hn::BitCast(Floats(), hn::Vec<Ints>{raw});
}

struct ByteDot : IntegerProduct {
  static HWY_INLINE Vector add(Vector sum, Vector a, Vector b) {
    DARKLING_INSTRUCTION(sum = from_raw(DARKLING_DOT(dpbusd)(as<int>(sum).raw, as<int>(a).raw, as<int>(b).raw)),
                         DARKLING_VNNI "vpdpbusd %2, %1, %0"
                         : "+v"(sum.raw)
                         : "v"(a.raw), "v"(b.raw));
    return sum;
  }
};

struct ShortDot : IntegerProduct {
  static HWY_INLINE Vector add(Vector sum, Vector a, Vector b) {
    DARKLING_INSTRUCTION(sum = from_raw(DARKLING_DOT(dpwssd)(as<int>(sum).raw, as<int>(a).raw, as<int>(b).raw)),
                         DARKLING_VNNI "vpdpwssd %2, %1, %0"
                         : "+v"(sum.raw)
                         : "v"(a.raw), "v"(b.raw));
    return sum;
  }
};

/// Exact because of QuantizedFilters::kLargestPair.
struct BytePairs : IntegerProduct {
  static HWY_INLINE Vector add(Vector sum, Vector a, Vector b) {
    const auto ones = hn::Set(hn::Repartition<std::int16_t, Floats>(), 1);
    [[maybe_unused]] Vector pairs;
    DARKLING_INSTRUCTION(
        sum = from_raw(
            (as<int>(sum) + hn::WidenMulPairwiseAdd(Ints(),
                                                    hn::SatWidenMulPairwiseAdd(hn::Repartition<std::int16_t, Floats>(),
                                                                               as<std::uint8_t>(a), as<std::int8_t>(b)),
                                                    ones))
                .raw),
        "vpmaddubsw %3, %2, %1; vpmaddwd %4, %1, %1; vpaddd %1, %0, %0"
        : "+v"(sum.raw), "=&v"(pairs.raw)
        : "v"(a.raw), "v"(b.raw), "vm"(ones.raw));
    return sum;
  }
};

struct ShortPairs : IntegerProduct {
  static HWY_INLINE Vector add(Vector sum, Vector a, Vector b) {
    [[maybe_unused]] Vector pairs;
    DARKLING_INSTRUCTION(
        sum = from_raw((as<int>(sum) + hn::WidenMulPairwiseAdd(Ints(), as<std::int16_t>(a), as<std::int16_t>(b))).raw),
        "vpmaddwd %3, %2, %1; vpaddd %1, %0, %0"
        : "+v"(sum.raw), "=&v"(pairs.raw)
        : "v"(a.raw), "v"(b.raw));
    return sum;
  }
};

struct BfloatDot : IntegerProduct {
  static constexpr bool kSumsFloats = true;
  static HWY_INLINE Vector add(Vector sum, Vector a, Vector b) {
#if HWY_TARGET == HWY_AVX3
    DARKLING_INSTRUCTION(
        sum.raw = _mm512_dpbf16_ps(sum.raw, std::bit_cast<__m512bh>(a.raw), std::bit_cast<__m512bh>(b.raw)),
        "vdpbf16ps %2, %1, %0"
        : "+v"(sum.raw)
        : "v"(a.raw), "v"(b.raw));
    return sum;
#else
    // The instruction's own order, so that the emulation rounds as it does.
    const auto high = [](Vector x) DARKLING_INLINE { return x & hn::BitCast(Floats(), hn::Set(Words(), 0xffff0000)); };
    const auto low = [](Vector x)
                         DARKLING_INLINE { return hn::BitCast(Floats(), hn::ShiftLeft<16>(hn::BitCast(Words(), x))); };
    return fma(low(a), low(b), fma(high(a), high(b), sum));
#endif
  }
};

void add_products(LowPrecisionKernels& kernels, Extensions extensions) {
  kernels.uint8 = extensions.dot_products ? Products{multiply<ByteDot, false>}
                                          : Products{.multiply = multiply<BytePairs, false>, .cost = 2};
  kernels.int16 = {extensions.dot_products ? multiply<ShortDot, false> : multiply<ShortPairs, false>};
  if (extensions.bfloat16) kernels.bfloat16 = {multiply<BfloatDot, false>, multiply<BfloatDot, true>};
}

#else

/// sdot takes both factors as signed, so each byte of A loses 128 first.
struct ByteDot : IntegerProduct {
  static HWY_INLINE Vector broadcast(const float* word) {
    return IntegerProduct::broadcast(word) ^ hn::BitCast(Floats(), hn::Set(Words(), 0x80808080));
  }
  static HWY_INLINE Vector add(Vector sum, Vector a, Vector b) {
    DARKLING_INSTRUCTION(sum.raw = vreinterpretq_f32_s32(vdotq_s32(
                             vreinterpretq_s32_f32(sum.raw), vreinterpretq_s8_f32(a.raw), vreinterpretq_s8_f32(b.raw))),
                         ".arch armv8.2-a+dotprod\n sdot %0.4s, %1.16b, %2.16b"
                         : "+w"(sum.raw)
                         : "w"(a.raw), "w"(b.raw));
    return sum;
  }
};

void add_products(LowPrecisionKernels& kernels, Extensions extensions) {
  if (extensions.dot_products) kernels.uint8 = {.multiply = multiply<ByteDot, false>, .byte_offset = 128};
}

#endif

template <class Encoder>
HWY_INLINE void encode_with(const Encoder& encoder, Extent extent, Pixels x, Pixels addend, Pixels out) {
  for (Index pixel = 0; pixel < extent.pixels; ++pixel) {
    for_each_vector(extent.channels, [&](int channel, auto access) DARKLING_INLINE {
      Vector value = access.load(x[pixel] + channel);
      if (addend) value += access.load(addend[pixel] + channel);
      store_encoded(encoder, value, out[pixel] + channel / Encoder::kPerWord, extent.channels - channel);
    });
  }
}

void encode(Extent extent, const Coding& coding, Pixels x, Pixels addend, Pixels out) {
  if (coding.element == Element::bfloat16) return encode_with(ToBfloat16(), extent, x, addend, out);
  encode_with(ToBytes(coding), extent, x, addend, out);
}

template <Element kElement>
HWY_INLINE void interleave_as(Extent extent, Pixels from, Pixels to) {
  constexpr int kCount = per_word(kElement);
  constexpr int kBits = 32 / kCount;
  const auto element_of = [](Vector x) DARKLING_INLINE {
    return hn::BitCast(Words(), hn::NearestInt(x)) & hn::Set(Words(), (1U << kBits) - 1);
  };
  for (Index row = 0; row < extent.pixels; row += kCount) {
    for (int channel = 0; channel < extent.channels; channel += kLanes) {
      auto words = hn::Zero(Words());
      DARKLING_UNROLL
      for (int i = kCount - 1; i >= 0; --i) {
        words = hn::ShiftLeft<kBits>(words);
        if (row + i < extent.pixels) words = words | element_of(load(from[row + i] + channel));
      }
      store(hn::BitCast(Floats(), words), to[row / kCount] + channel);
    }
  }
}

void interleave_bfloats(Extent extent, Pixels from, Pixels to) {
  for (Index row = 0; row < extent.pixels; row += 2) {
    for (int channel = 0; channel < extent.channels; channel += kLanes) {
      const Vector next = row + 1 < extent.pixels ? load(from[row + 1] + channel) : zero();
      store(hn::BitCast(Floats(), ToBfloat16::pairs(load(from[row] + channel), next)), to[row / 2] + channel);
    }
  }
}

void interleave(Extent extent, Element element, Pixels from, Pixels to) {
  switch (element) {
    case Element::bfloat16: return interleave_bfloats(extent, from, to);
    case Element::int16: return interleave_as<Element::int16>(extent, from, to);
    default: return interleave_as<Element::uint8>(extent, from, to);
  }
}

}  // namespace
#endif

LowPrecisionKernels low_precision_kernels([[maybe_unused]] Extensions extensions) {
  LowPrecisionKernels kernels;
#if DARKLING_LOW_PRECISION
  kernels = {.encode = encode, .interleave = interleave};
  add_products(kernels, extensions);
#endif
  return kernels;
}

}  // namespace darkling::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

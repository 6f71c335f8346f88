// What all kernels share. Highway includes this once per instruction set, hence the toggling guard.
#if defined(DARKLING_VECTORS_INL) == defined(HWY_TARGET_TOGGLE)
#ifdef DARKLING_VECTORS_INL
#undef DARKLING_VECTORS_INL
#else
#define DARKLING_VECTORS_INL
#endif

#include <hwy/highway.h>

#include <cstring>

#include "devices/cpu/kernels/kernels.hpp"
#include "platform/compiler.hpp"

/// The portable kernels would be no faster in low precision than on floats.
#define DARKLING_LOW_PRECISION (HWY_TARGET == HWY_AVX2 || HWY_TARGET == HWY_AVX3 || HWY_ARCH_ARM_A64)

HWY_BEFORE_NAMESPACE();
namespace darkling::cpu::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;
using Floats = hn::ScalableTag<float>;
using Vector = hn::Vec<Floats>;

inline constexpr int kLanes = static_cast<int>(hn::MaxLanes(Floats()));
inline constexpr int kRegisters = HWY_TARGET == HWY_AVX3 || HWY_ARCH_ARM_A64 ? 32 : 16;

HWY_INLINE Vector zero() { return hn::Zero(Floats()); }
HWY_INLINE Vector splat(float value) { return hn::Set(Floats(), value); }
HWY_INLINE Vector load(const float* from) { return hn::LoadU(Floats(), from); }
HWY_INLINE void store(Vector vector, float* to) { hn::StoreU(vector, Floats(), to); }

/// a·x + y.
HWY_INLINE Vector fma(Vector a, Vector x, Vector y) { return hn::MulAdd(a, x, y); }
HWY_INLINE Vector fma(float a, Vector x, Vector y) { return hn::MulAdd(splat(a), x, y); }

/// The lanes' bits, read as int32.
HWY_INLINE Vector from_int32(Vector bits) {
  return hn::ConvertTo(Floats(), hn::BitCast(hn::RebindToSigned<Floats>(), bits));
}

/// Draws a line into the second-level cache. The address is no pointer, since it may lie beyond its array.
HWY_INLINE void prefetch(std::uintptr_t address) {
  DARKLING_PREFETCH(reinterpret_cast<const void*>(address));  // NOLINT(performance-no-int-to-ptr)
}
HWY_INLINE void prefetch(const float* array, Index at) {
  prefetch(reinterpret_cast<std::uintptr_t>(array) + at * sizeof(float));
}

/// Keeps the compiler from working out many addresses beforehand, for which there are too few registers.
template <class T>
HWY_INLINE T opaque(T place) {
  DARKLING_OPAQUE(place);
  return place;
}

/// Access to a whole vector of channels.
struct WholeVector {
  static constexpr int count = kLanes;  // NOLINT(readability-identifier-naming): as in FirstLanes.

  static HWY_INLINE Vector load(const float* from) { return HWY_NAMESPACE::load(from); }
  static HWY_INLINE void store(Vector vector, float* to) { HWY_NAMESPACE::store(vector, to); }
};

/// Access to `count` lanes, which leaves alone what follows: that may be another tensor, or another thread's.
struct FirstLanes {
  int count;
  hn::Mask<Floats> mask;

  HWY_INLINE explicit FirstLanes(int lanes) : count(lanes), mask(hn::FirstN(Floats(), std::min(lanes, kLanes))) {}

  HWY_INLINE Vector load(const float* from) const {
#if HWY_TARGET == HWY_AVX3 || HWY_TARGET == HWY_AVX2
    return hn::MaskedLoad(mask, Floats(), from);
#else
    if (count >= kLanes) return WholeVector::load(from);
    float lanes[kLanes] = {};
    for (int i = 0; i < count; ++i) lanes[i] = from[i];
    return WholeVector::load(lanes);
#endif
  }

  HWY_INLINE void store(Vector vector, float* to) const {
#if HWY_TARGET != HWY_AVX3
    if (count >= kLanes) return WholeVector::store(vector, to);
#endif
#if HWY_TARGET == HWY_AVX2
    // Masked stores are slow on AMD processors, and half a vector is the common tail.
    if (count == kLanes / 2) return hn::StoreU(hn::LowerHalf(vector), hn::Half<Floats>(), to);
#endif
#if HWY_TARGET == HWY_AVX3 || HWY_TARGET == HWY_AVX2
    hn::BlendedStore(vector, mask, Floats(), to);
#else
    float lanes[kLanes];
    WholeVector::store(vector, lanes);
    for (int i = 0; i < count; ++i) to[i] = lanes[i];
#endif
  }
};

/// Calls visit(first channel, access) for each vector of channels.
template <class Visit>
HWY_INLINE void for_each_vector(int channels, const Visit& visit) {
  int channel = 0;
  for (; channel + kLanes <= channels; channel += kLanes) visit(channel, WholeVector());
  if (channel < channels) visit(channel, FirstLanes{channels - channel});
}

}  // namespace darkling::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif

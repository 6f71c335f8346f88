// The 16-bit floats of IEEE 754, as files store them.
#pragma once

#include <cmath>
#include <cstdint>

namespace darkling {

/// NaN becomes infinity: neither counts as a value.
inline float from_half(std::uint16_t bits) {
  const int exponent = bits >> 10 & 31;
  const auto fraction = static_cast<float>(bits & 1023);
  const float size = exponent == 31  ? HUGE_VALF
                     : exponent == 0 ? std::ldexp(fraction, -24)
                                     : std::ldexp(1024 + fraction, exponent - 25);
  return bits >> 15 != 0 ? -size : size;
}

}  // namespace darkling

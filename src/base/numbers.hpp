// Indices, ranges and small arithmetic.
#pragma once

#include <algorithm>
#include <cstdint>

namespace darkling {

/// Counts and offsets of tensor elements.
using Index = std::int64_t;

template <class T>
constexpr T divide_up(T value, std::type_identity_t<T> divisor) {
  return (value + divisor - 1) / divisor;
}

template <class T>
constexpr T round_up(T value, std::type_identity_t<T> multiple) {
  return divide_up(value, multiple) * multiple;
}

template <class T>
constexpr T square(T value) {
  return value * value;
}

/// The half-open interval [begin, end).
struct Range {
  Index begin = 0;
  Index end = 0;

  Index size() const { return end - begin; }
  bool empty() const { return end <= begin; }

  /// One of `parts` consecutive pieces of nearly equal size, cut at multiples of `grain` from the start.
  Range part(Index index, Index parts, Index grain = 1) const {
    const Index grains = divide_up(size(), grain);
    return {std::min(end, begin + grains * index / parts * grain),
            std::min(end, begin + grains * (index + 1) / parts * grain)};
  }
};

}  // namespace darkling

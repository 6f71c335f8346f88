// Seeded random numbers.
#pragma once

#include <cmath>
#include <cstdint>
#include <numbers>
#include <span>
#include <utility>

#include "base/numbers.hpp"

namespace darkling {

/// SplitMix64. The standard distributions differ between libraries, and a seed must mean the same everywhere.
/// Work gets its own stream through fork(), so results depend neither on threads nor on where a run was resumed.
class Random {
 public:
  explicit Random(std::uint64_t seed) : state_(seed) {}

  /// An independent stream, which leaves this one as it is.
  Random fork(std::uint64_t key) const { return Random(mix(state_ ^ mix(key + kIncrement))); }

  std::uint64_t bits() { return mix(state_ += kIncrement); }
  float uniform() { return static_cast<float>(bits() >> 40) * 0x1p-24f; }
  float uniform(float low, float high) { return low + (high - low) * uniform(); }
  Index below(Index limit) { return static_cast<Index>(bits() % static_cast<std::uint64_t>(limit)); }
  /// Both ends are included.
  int between(int low, int high) { return low + static_cast<int>(below(Index{high} - low + 1)); }
  bool coin() { return (bits() & 1) != 0; }

  /// A factor between 1 and `limit`, inverted half of the time.
  float factor(float limit) {
    const float value = uniform(1, limit);
    return coin() ? value : 1 / value;
  }

  float normal() {
    const float radius = std::sqrt(-2 * std::log(1 - uniform()));
    return radius * std::cos(2 * std::numbers::pi_v<float> * uniform());
  }

  template <class T>
  void shuffle(std::span<T> items) {
    for (Index left = std::ssize(items); left > 1; --left) std::swap(items[left - 1], items[below(left)]);
  }

 private:
  static constexpr std::uint64_t kIncrement = 0x9e3779b97f4a7c15;

  static std::uint64_t mix(std::uint64_t x) {
    x = (x ^ (x >> 30)) * 0xbf58476d1ce4e5b9;
    x = (x ^ (x >> 27)) * 0x94d049bb133111eb;
    return x ^ (x >> 31);
  }

  std::uint64_t state_;
};

}  // namespace darkling

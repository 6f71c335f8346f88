// Forward-mode automatic differentiation.
#pragma once

#include <array>
#include <cmath>

namespace darkling {

/// A value with its derivatives by N variables, so that a small formula needs no hand-written gradient.
template <int N>
struct Dual {
  float value = 0;
  std::array<float, N> slopes = {};

  /// A function of `a` and `b`, given its value and its derivatives by them.
  static Dual chain(float value, const Dual& a, float by_a, const Dual& b = {}, float by_b = 0) {
    Dual result = {value};
    for (int i = 0; i < N; ++i) result.slopes[i] = by_a * a.slopes[i] + by_b * b.slopes[i];
    return result;
  }

  friend Dual operator+(const Dual& a, const Dual& b) { return chain(a.value + b.value, a, 1, b, 1); }
  friend Dual operator-(const Dual& a, const Dual& b) { return chain(a.value - b.value, a, 1, b, -1); }
  friend Dual operator*(const Dual& a, const Dual& b) { return chain(a.value * b.value, a, b.value, b, a.value); }
  friend Dual operator/(const Dual& a, const Dual& b) {
    return chain(a.value / b.value, a, 1 / b.value, b, -a.value / b.value / b.value);
  }
  friend Dual min(const Dual& a, const Dual& b) { return a.value < b.value ? a : b; }
  friend Dual max(const Dual& a, const Dual& b) { return a.value > b.value ? a : b; }
  friend Dual sqrt(const Dual& a) { return chain(std::sqrt(a.value), a, 0.5f / std::sqrt(a.value)); }
  friend Dual exp(const Dual& a) { return chain(std::exp(a.value), a, std::exp(a.value)); }
  friend Dual log(const Dual& a) { return chain(std::log(a.value), a, 1 / a.value); }
  friend Dual atan(const Dual& a) { return chain(std::atan(a.value), a, 1 / (1 + a.value * a.value)); }
};

}  // namespace darkling

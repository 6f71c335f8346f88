// Winograd's minimal filtering in one dimension: y = Aᵀ[(G g) ⊙ (Bᵀ d)]. Each method gives Bᵀ as `input`, G as `filter`
// and Aᵀ as `output`, and the adjoints of the last two for training. Where Bᵀ and Aᵀ are whole numbers, and
// kGain·G is too, the method also runs on integers, and is then exact.
#if defined(DARKLING_WINOGRAD_METHODS_INL) == defined(HWY_TARGET_TOGGLE)
#ifdef DARKLING_WINOGRAD_METHODS_INL
#undef DARKLING_WINOGRAD_METHODS_INL
#else
#define DARKLING_WINOGRAD_METHODS_INL
#endif

#include "devices/cpu/kernels/vectors-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace darkling::cpu::HWY_NAMESPACE {

/// a·x + y on unsigned lanes, which wrap. The compiler turns a constant `a` into shifts.
template <class V>
HWY_INLINE V fma(int a, V x, V y) requires(!std::is_same_v<V, Vector>) {
  const V product = x * hn::Set(hn::DFromV<V>(), static_cast<hn::TFromV<V>>(a < 0 ? -a : a));
  return a < 0 ? y - product : y + product;
}

/// Sets a pair of points to even ± p·odd.
template <class V>
HWY_INLINE void butterfly(V even, auto p, V odd, V* pair) {
  pair[0] = fma(p, odd, even);
  pair[1] = fma(-p, odd, even);
}

/// F(4,3): 36 products for 16 outputs in place of 144. The points are 0, ±a, ±b and ∞, with a = 1/√2 and b = √2,
/// which have half the rounding error of the textbook's ±1 and ±2.
struct F4x3 {
  static constexpr int kStride = 1;
  static constexpr int kOutputs = 4;
  static constexpr int kInputs = 6;
  static constexpr int kPoints = 6;

  static constexpr float kA = 0.707106781f;
  static constexpr float kB = 1.414213562f;
  // The reciprocal of the product of a point's distances from the others.
  static constexpr float kScaleA = -2.0f / 3;
  static constexpr float kScaleB = 1.0f / 6;

  static HWY_INLINE void input(const Vector* d, Vector* t) {
    t[0] = fma(-2.5f, d[2], d[0] + d[4]);
    butterfly(fma(-2, d[2], d[4]), kA, fma(-2, d[1], d[3]), t + 1);
    butterfly(fma(-0.5f, d[2], d[4]), kB, fma(-0.5f, d[1], d[3]), t + 3);
    t[5] = fma(-2.5f, d[3], d[1] + d[5]);
  }

  static HWY_INLINE void filter(const Vector* g, Vector* u) {
    u[0] = g[0];
    butterfly(splat(kScaleA) * fma(0.5f, g[2], g[0]), kScaleA * kA, g[1], u + 1);
    butterfly(splat(kScaleB) * fma(2, g[2], g[0]), kScaleB * kB, g[1], u + 3);
    u[5] = g[2];
  }

  static HWY_INLINE void output(const Vector* m, Vector* y) {
    const Vector even_a = m[1] + m[2];
    const Vector even_b = m[3] + m[4];
    const Vector odd_a = splat(kA) * (m[1] - m[2]);
    const Vector odd_b = splat(kB) * (m[3] - m[4]);
    y[0] = m[0] + even_a + even_b;
    y[1] = odd_a + odd_b;
    y[2] = fma(0.5f, even_a, even_b + even_b);
    y[3] = fma(0.5f, odd_a, fma(2, odd_b, m[5]));
  }

  static HWY_INLINE void output_adjoint(const Vector* y, Vector* m) {
    m[0] = y[0];
    butterfly(fma(0.5f, y[2], y[0]), kA, fma(0.5f, y[3], y[1]), m + 1);
    butterfly(fma(2, y[2], y[0]), kB, fma(2, y[3], y[1]), m + 3);
    m[5] = y[3];
  }

  static HWY_INLINE void filter_adjoint(const Vector* u, Vector* g) {
    const Vector even_a = splat(kScaleA) * (u[1] + u[2]);
    const Vector even_b = splat(kScaleB) * (u[3] + u[4]);
    g[0] = u[0] + even_a + even_b;
    g[1] = fma(kScaleA * kA, u[1] - u[2], splat(kScaleB * kB) * (u[3] - u[4]));
    g[2] = fma(0.5f, even_a, fma(2, even_b, u[5]));
  }
};

/// F(4,3) at the textbook's points 0, ±1, ±2 and ∞, for integers. The last point is scaled so that filters fit 16 bits.
struct IntegerF4x3 {
  static constexpr int kStride = 1;
  static constexpr int kOutputs = 4;
  static constexpr int kInputs = 6;
  static constexpr int kPoints = 6;
  static constexpr int kGain = 24;

  template <class V>
  static HWY_INLINE void input(const V* d, V* t) {
    const V even = d[4] - d[2];
    const V odd = d[3] - d[1];
    t[0] = fma(4, d[0] - d[2], even);
    butterfly(fma(-4, d[2], d[4]), 1, fma(-4, d[1], d[3]), t + 1);
    butterfly(even, 2, odd, t + 3);
    t[5] = fma(-4, odd, d[5] - d[3]);
  }

  static HWY_INLINE void filter(const Vector* g, Vector* u) {
    u[0] = splat(0.25f) * g[0];
    butterfly(splat(-1.0f / 6) * (g[0] + g[2]), -1.0f / 6, g[1], u + 1);
    butterfly(splat(1.0f / 24) * fma(4, g[2], g[0]), 1.0f / 12, g[1], u + 3);
    u[5] = splat(0.25f) * g[2];
  }

  template <class V>
  static HWY_INLINE void output(const V* m, V* y) {
    const V even_a = m[1] + m[2];
    const V even_b = m[3] + m[4];
    const V odd_a = m[1] - m[2];
    const V odd_b = m[3] - m[4];
    y[0] = m[0] + even_a + even_b;
    y[1] = fma(2, odd_b, odd_a);
    y[2] = fma(4, even_b, even_a);
    y[3] = fma(4, fma(2, odd_b, m[5]), odd_a);
  }
};

/// F(2,3): 16 products for 4 outputs in place of 36. On small, deep maps the filters are what costs, and these grow by
/// 16/9 in place of 4.
struct F2x3 {
  static constexpr int kStride = 1;
  static constexpr int kOutputs = 2;
  static constexpr int kInputs = 4;
  static constexpr int kPoints = 4;
  static constexpr int kGain = 2;

  template <class V>
  static HWY_INLINE void input(const V* d, V* t) {
    t[0] = d[0] - d[2];
    butterfly(d[2], 1, d[1], t + 1);
    t[3] = d[3] - d[1];
  }

  static HWY_INLINE void filter(const Vector* g, Vector* u) {
    u[0] = g[0];
    butterfly(splat(0.5f) * (g[0] + g[2]), 0.5f, g[1], u + 1);
    u[3] = g[2];
  }

  template <class V>
  static HWY_INLINE void output(const V* m, V* y) {
    y[0] = m[0] + m[1] + m[2];
    y[1] = m[1] - m[2] + m[3];
  }

  static HWY_INLINE void output_adjoint(const Vector* y, Vector* m) {
    m[0] = y[0];
    butterfly(y[0], 1, y[1], m + 1);
    m[3] = y[1];
  }

  static HWY_INLINE void filter_adjoint(const Vector* u, Vector* g) {
    g[0] = fma(0.5f, u[1] + u[2], u[0]);
    g[1] = splat(0.5f) * (u[1] - u[2]);
    g[2] = fma(0.5f, u[1] + u[2], u[3]);
  }
};

/// Stride 2: 81 products for 16 outputs in place of 144. The outer taps see only the even inputs, which is F(4,2) at
/// the points 0, ±1, 2 and ∞. The middle tap sees the odd inputs, and takes the other four products as they are.
struct StridedF4x3 {
  static constexpr int kStride = 2;
  static constexpr int kOutputs = 4;
  static constexpr int kInputs = 9;
  static constexpr int kPoints = 9;
  static constexpr int kGain = 6;

  template <class V>
  static HWY_INLINE void input(const V* d, V* t) {
    const V odd = d[6] - d[2];
    t[0] = fma(2, d[0] - d[4], odd);
    t[1] = fma(-2, d[2], d[6] - d[4]);
    t[2] = fma(2, d[2], fma(-3, d[4], d[6]));
    t[3] = odd;
    t[4] = fma(-2, odd, d[8] - d[4]);
    DARKLING_UNROLL
    for (int i = 0; i < kOutputs; ++i) t[5 + i] = d[2 * i + 1];
  }

  static HWY_INLINE void filter(const Vector* g, Vector* u) {
    u[0] = splat(0.5f) * g[0];
    u[1] = splat(-0.5f) * (g[0] + g[2]);
    u[2] = splat(1.0f / 6) * (g[2] - g[0]);
    u[3] = splat(1.0f / 6) * fma(2, g[2], g[0]);
    u[4] = g[2];
    DARKLING_UNROLL
    for (int i = 0; i < kOutputs; ++i) u[5 + i] = g[1];
  }

  template <class V>
  static HWY_INLINE void output(const V* m, V* y) {
    const V even = m[1] + m[2];
    const V odd = m[1] - m[2];
    y[0] = (m[0] + m[3]) + (even + m[5]);
    y[1] = fma(2, m[3], odd + m[6]);
    y[2] = fma(4, m[3], even + m[7]);
    y[3] = fma(8, m[3], odd + m[8]) + m[4];
  }

  static HWY_INLINE void output_adjoint(const Vector* y, Vector* m) {
    m[0] = y[0];
    butterfly(y[0] + y[2], 1, y[1] + y[3], m + 1);
    m[3] = fma(2, fma(2, fma(2, y[3], y[2]), y[1]), y[0]);
    m[4] = y[3];
    DARKLING_UNROLL
    for (int i = 0; i < kOutputs; ++i) m[5 + i] = y[i];
  }

  static HWY_INLINE void filter_adjoint(const Vector* u, Vector* g) {
    g[0] = fma(0.5f, u[0] - u[1], splat(1.0f / 6) * (u[3] - u[2]));
    g[1] = (u[5] + u[6]) + (u[7] + u[8]);
    g[2] = fma(-0.5f, u[1], fma(1.0f / 6, fma(2, u[3], u[2]), u[4]));
  }
};

}  // namespace darkling::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif

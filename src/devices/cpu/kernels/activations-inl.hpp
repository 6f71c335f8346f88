// Activations on vectors. Each has value(x) and derivative(x).
#if defined(DARKLING_ACTIVATIONS_INL) == defined(HWY_TARGET_TOGGLE)
#ifdef DARKLING_ACTIVATIONS_INL
#undef DARKLING_ACTIVATIONS_INL
#else
#define DARKLING_ACTIVATIONS_INL
#endif

#include "devices/cpu/kernels/vectors-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace darkling::cpu::HWY_NAMESPACE {

/// e^x to about 2e-7, with x clamped to [−87, highest]. It takes half the time of Highway's, which is exact everywhere.
/// Cody and Waite's range reduction gives x = power·ln 2 + rest, and `power` is then added to the exponent of e^rest.
HWY_INLINE Vector exponential(Vector x, float highest = 87) {
  constexpr float kRoundToInteger = 0x1.8p23f;
  const hn::RebindToSigned<Floats> integers;
  x = hn::Min(hn::Max(x, splat(-87)), splat(highest));
  const Vector shifted = fma(1.44269504f, x, splat(kRoundToInteger));
  const Vector power = shifted - splat(kRoundToInteger);
  const Vector rest = fma(2.12194440e-4f, power, fma(-0.693359375f, power, x));
  // A minimax fit on [−ln 2 / 2, ln 2 / 2].
  Vector sum = fma(splat(8.2903e-3f), rest, splat(4.18979e-2f));
  sum = fma(sum, rest, splat(0.1666764f));
  sum = fma(sum, rest, splat(0.4999915f));
  sum = fma(sum, rest, splat(0.9999997f));
  sum = fma(sum, rest, splat(1));
  return hn::BitCast(Floats(), hn::BitCast(integers, sum) + hn::ShiftLeft<23>(hn::BitCast(integers, shifted)));
}

/// Leaky ReLU with a slope of at most 1.
struct Leaky {
  float negative;

  HWY_INLINE Vector value(Vector x) const { return hn::Max(x, x * splat(negative)); }
  HWY_INLINE Vector derivative(Vector x) const { return hn::IfThenElse(x > zero(), splat(1), splat(negative)); }
};

struct Clamp {
  float low;
  float high;

  HWY_INLINE Vector value(Vector x) const { return hn::Min(splat(high), hn::Max(splat(low), x)); }
  HWY_INLINE Vector derivative(Vector x) const {
    return hn::IfThenElseZero(hn::And(x > splat(low), x < splat(high)), splat(1));
  }
};

struct Logistic {
  static HWY_INLINE Vector value(Vector x) { return splat(1) / (splat(1) + exponential(hn::Neg(x))); }
  static HWY_INLINE Vector derivative(Vector x) {
    const Vector small = value(hn::Neg(hn::Abs(x)));
    return hn::NegMulAdd(small, small, small);
  }
};

struct Tanh {
  static HWY_INLINE Vector value(Vector x) { return fma(2, Logistic::value(x + x), splat(-1)); }
  static HWY_INLINE Vector derivative(Vector x) { return splat(4) * Logistic::derivative(x + x); }
};

struct Sign {
  static HWY_INLINE Vector value(Vector x) { return hn::IfThenElse(x > zero(), splat(1), splat(-1)); }
  static HWY_INLINE Vector derivative(Vector x) { return Clamp{-1, 1}.derivative(x); }
};

struct Swish {
  static HWY_INLINE Vector value(Vector x) { return x / (splat(1) + exponential(hn::Neg(x))); }
  static HWY_INLINE Vector derivative(Vector x) {
    const Vector gate = Logistic::value(x);
    return gate * fma(x, splat(1) - gate, splat(1));
  }
};

/// With e = exp(x) and t = e(e + 2), tanh(softplus(x)) is t / (t + 2). Above 20 that is 1.
struct Mish {
  static HWY_INLINE Vector value(Vector x) {
    const Vector e = exponential(x, 20);
    const Vector t = e * (e + splat(2));
    return x * (t / (t + splat(2)));
  }
  static HWY_INLINE Vector derivative(Vector x) {
    const Vector e = exponential(x, 20);
    const Vector t = e * (e + splat(2));
    const Vector inverse = splat(1) / (t + splat(2));
    return inverse * fma(splat(4) * x, fma(e, e, e) * inverse, t);
  }
};

struct HardSigmoid {
  float slope;

  HWY_INLINE Vector value(Vector x) const { return Clamp{0, 1}.value(fma(slope, x, splat(0.5f))); }
  HWY_INLINE Vector derivative(Vector x) const {
    return hn::IfThenElseZero(hn::Abs(x * splat(slope)) < splat(0.5f), splat(slope));
  }
};

struct HardSwish {
  static constexpr HardSigmoid kGate = {1.0f / 6};

  static HWY_INLINE Vector value(Vector x) { return x * kGate.value(x); }
  static HWY_INLINE Vector derivative(Vector x) { return fma(x, kGate.derivative(x), kGate.value(x)); }
};

/// x·Φ(x) is max(x, 0) − |x|·Φ(−|x|), and the logarithm of that tail is smooth enough for a short polynomial.
struct ExactGelu {
  static constexpr float kFarthest = 6;  // Beyond it, the tail is under 1e-9.

  static HWY_INLINE Vector value(Vector x) {
    const Vector distance = hn::Min(hn::Abs(x), splat(kFarthest));
    return hn::NegMulAdd(distance, tail(distance), hn::Max(zero(), x));
  }
  static HWY_INLINE Vector derivative(Vector x) {
    const Vector small = tail(hn::Min(hn::Abs(x), splat(kFarthest)));
    return fma(splat(0.39894228f) * x, exponential(splat(-0.5f) * x * x),
               hn::IfThenElse(x > zero(), splat(1) - small, small));
  }

 private:
  /// A minimax fit, which keeps the value within 1e-7.
  static HWY_INLINE Vector tail(Vector distance) {
    Vector sum = fma(2.01282619e-5f, distance, splat(-5.07585937e-4f));
    sum = fma(sum, distance, splat(5.51307108e-3f));
    sum = fma(sum, distance, splat(-3.68788578e-2f));
    sum = fma(sum, distance, splat(-0.318109453f));
    sum = fma(sum, distance, splat(-0.797912836f));
    return exponential(fma(sum, distance, splat(-0.693146586f)));
  }
};

/// What published networks hardly use, such as a slope over 1, goes through the scalar definitions.
struct LaneByLane {
  Activation activation;

  HWY_INLINE Vector value(Vector x) const { return apply(activate, x); }
  HWY_INLINE Vector derivative(Vector x) const { return apply(activation_derivative, x); }

 private:
  HWY_NOINLINE Vector apply(float (*function)(Activation, float), Vector x) const {
    float lanes[kLanes];
    store(x, lanes);
    for (float& lane : lanes) lane = function(activation, lane);
    return load(lanes);
  }
};

template <class Use>
HWY_INLINE void with_activation(Activation activation, const Use& use) {
  if (const auto slope = fused_slope(activation)) return use(Leaky{*slope});
  using enum Activation::Kind;
  switch (activation.kind) {
    case relu6: return use(Clamp{0, 6});
    case hardtan: return use(Clamp{-1, 1});
    case logistic: return use(Logistic());
    case tanh: return use(Tanh());
    case sign: return use(Sign());
    case swish: return use(Swish());
    case mish: return use(Mish());
    case exact_gelu: return use(ExactGelu());
    case hard_sigmoid: return use(HardSigmoid{activation.slope});
    case hard_swish: return use(HardSwish());
    default: return use(LaneByLane{activation});
  }
}

HWY_NOINLINE inline void activate_vectors(Activation activation, Vector* vectors, int count) {
  with_activation(activation, [=](auto function) {
    for (int i = 0; i < count; ++i) vectors[i] = function.value(vectors[i]);
  });
}

/// out = activation(x) + addend. Kernels whose registers are full run this over what they have just stored.
HWY_NOINLINE inline void activate_pixels(Extent extent, Activation activation, Pixels x, Pixels addend, Pixels out) {
  with_activation(activation, [=](auto function) {
    for (Index pixel = 0; pixel < extent.pixels; ++pixel) {
      for_each_vector(extent.channels, [&](int channel, auto access) DARKLING_INLINE {
        Vector y = function.value(access.load(x[pixel] + channel));
        if (addend) y += access.load(addend[pixel] + channel);
        access.store(y, out[pixel] + channel);
      });
    }
  });
}

}  // namespace darkling::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif

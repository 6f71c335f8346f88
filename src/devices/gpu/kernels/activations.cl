// The formulas of graph/activation.cpp. The kinds and the struct mirror graph/activation.hpp.
enum {
  LEAKY_RELU, RAMP, RELU6, HARDTAN, LHTAN, PLSE, STAIR,
  LOGISTIC, LOGGY, TANH, ELU, SELU, GELU, SWISH, MISH, HARD_MISH,
  EXACT_GELU, HARD_SIGMOID, HARD_SWISH, SIGN
};

typedef struct {
  int kind;
  float slope;
} Activation;

#define SELU_SCALE 1.0507f
#define SELU_ALPHA 1.6732f
#define GELU_LINEAR 0.797885f
#define GELU_CUBIC 0.035677f

FUNCTION float sigmoid(float x) { return 1 / (1 + exp(-x)); }
FUNCTION float gelu_gate(float x) { return tanh(GELU_LINEAR * x + GELU_CUBIC * x * x * x); }
FUNCTION float normal_cdf(float x) { return erfc(-0.70710678f * x) / 2; }
FUNCTION bool on_odd_step(float x) { return floor(x) != 2 * floor(x / 2); }

// tanh(softplus(x)), from one exponential.
FUNCTION float mish_gate(float x) {
  const float e = exp(fmin(x, 20.0f));
  return e * (e + 2) / (e * (e + 2) + 2);
}

RARE_FUNCTION float rarely_activated(Activation function, float x) {
  switch (function.kind) {
    case RAMP: return x > 0 ? 1.1f * x : 0.1f * x;
    case RELU6: return clamped(x, 0, 6);
    case HARDTAN: return clamped(x, -1, 1);
    case LHTAN: return x < 0 ? 0.001f * x : x > 1 ? 1 + 0.001f * (x - 1) : x;
    case PLSE: return x < -4 ? 0.01f * (x + 4) : x > 4 ? 1 + 0.01f * (x - 4) : 0.125f * x + 0.5f;
    case STAIR: return floor(x / 2) + (on_odd_step(x) ? x - floor(x) : 0);
    case LOGISTIC: return sigmoid(x);
    case LOGGY: return 2 * sigmoid(x) - 1;
    case TANH: return tanh(x);
    case ELU: return x >= 0 ? x : expm1(x);
    case SELU: return SELU_SCALE * (x >= 0 ? x : SELU_ALPHA * expm1(x));
    case GELU: return 0.5f * x * (1 + gelu_gate(x));
    case MISH: return x * mish_gate(x);
    case HARD_MISH: return x > 0 ? x : x > -2 ? x * x / 2 + x : 0;
    case EXACT_GELU: return x * normal_cdf(x);
    case HARD_SIGMOID: return clamped(function.slope * x + 0.5f, 0, 1);
    case HARD_SWISH: return x * clamped(x / 6 + 0.5f, 0, 1);
    case SIGN:
    default: return x > 0 ? 1 : -1;
  }
}

// Only the commonest are inlined, since a kernel has them once for each value of a pack.
FUNCTION float activated(Activation function, float x) {
  if (function.kind == LEAKY_RELU) return x > 0 ? x : function.slope * x;
  return function.kind == SWISH ? x * sigmoid(x) : rarely_activated(function, x);
}

RARE_FUNCTION float rare_derivative(Activation function, float x) {
  switch (function.kind) {
    case RAMP: return x > 0 ? 1.1f : 0.1f;
    case RELU6: return x > 0 && x < 6 ? 1 : 0;
    case SIGN:
    case HARDTAN: return x > -1 && x < 1 ? 1 : 0;
    case LHTAN: return x > 0 && x < 1 ? 1 : 0.001f;
    case PLSE: return x < -4 || x > 4 ? 0.01f : 0.125f;
    case STAIR: return on_odd_step(x) ? 1 : 0;
    case LOGISTIC: return sigmoid(x) * sigmoid(-x);
    case LOGGY: return 2 * sigmoid(x) * sigmoid(-x);
    case TANH: return 1 - tanh(x) * tanh(x);
    case ELU: return x >= 0 ? 1 : exp(x);
    case SELU: return SELU_SCALE * (x >= 0 ? 1 : SELU_ALPHA * exp(x));
    case GELU: {
      const float gate = gelu_gate(x);
      return 0.5f * (1 + gate + x * (1 - gate * gate) * (GELU_LINEAR + 3 * GELU_CUBIC * x * x));
    }
    case MISH: {
      const float gate = mish_gate(x);
      return gate + x * (1 - gate * gate) * sigmoid(x);
    }
    case HARD_MISH: return x > 0 ? 1 : x > -2 ? x + 1 : 0;
    case EXACT_GELU: return normal_cdf(x) + 0.39894228f * x * exp(-x * x / 2);
    case HARD_SIGMOID: return fabs(function.slope * x) < 0.5f ? function.slope : 0;
    case HARD_SWISH:
    default: return x > 3 ? 1 : x > -3 ? x / 3 + 0.5f : 0;
  }
}

FUNCTION float derivative(Activation function, float x) {
  if (function.kind == LEAKY_RELU) return x > 0 ? 1 : function.slope;
  return function.kind == SWISH ? sigmoid(x) * (1 + x * sigmoid(-x)) : rare_derivative(function, x);
}

KERNEL void activate(Walk walk, TENSOR(out), TENSOR(in), Activation function) {
  TAKE_PACK(at);
  Pack values = GET_PACK(in, at);
  FOR_PACK(k) values.at[k] = activated(function, values.at[k]);
  PUT_PACK(out, at, values);
}

KERNEL void activate_back(Walk walk, TENSOR(target), TENSOR(gradient), TENSOR(in), Activation function) {
  TAKE_PACK(at);
  const Pack values = GET_PACK(in, at);
  Pack slopes = GET_PACK(gradient, at);
  FOR_PACK(k) slopes.at[k] *= derivative(function, values.at[k]);
  PUT_PACK(target, at, slopes);
}

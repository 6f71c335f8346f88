// The activation functions and their derivatives, on single values. Every device is tested against these.
#pragma once

#include <cmath>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace darkling {

/// GPUs receive it as it lies in memory, so devices/gpu/kernels/activations.cl lists the same kinds and fields.
struct Activation {
  enum class Kind {
    leaky_relu,  // x above 0, else slope·x. The identity and ReLU are its slopes 1 and 0.
    ramp,
    relu6,
    hardtan,
    lhtan,
    plse,
    stair,
    logistic,
    loggy,
    tanh,
    elu,
    selu,
    gelu,
    swish,
    mish,
    hard_mish,
    exact_gelu,
    hard_sigmoid,  // slope·x + ½, kept from 0 to 1.
    hard_swish,
    sign,  // ±1, for xnor layers only. Training takes hardtan's derivative for it: the straight-through estimator.
  };

  Kind kind = Kind::leaky_relu;
  float slope = 1;  // Of leaky_relu below 0, which may be any value, and of hard_sigmoid.

  static constexpr Activation leaky_relu(float slope) { return {Kind::leaky_relu, slope}; }
  static constexpr Activation hard_sigmoid(float slope = 1.0f / 6) { return {Kind::hard_sigmoid, slope}; }
  static const Activation linear, relu, leaky, logistic, loggy, tanh, hardtan, swish, mish, sign;

  bool operator==(const Activation&) const = default;
};

inline constexpr Activation Activation::linear = leaky_relu(1);
inline constexpr Activation Activation::relu = leaky_relu(0);
inline constexpr Activation Activation::leaky = leaky_relu(0.1f);
inline constexpr Activation Activation::logistic = {Kind::logistic};
inline constexpr Activation Activation::loggy = {Kind::loggy};
inline constexpr Activation Activation::tanh = {Kind::tanh};
inline constexpr Activation Activation::hardtan = {Kind::hardtan};
inline constexpr Activation Activation::swish = {Kind::swish};
inline constexpr Activation Activation::mish = {Kind::mish};
inline constexpr Activation Activation::sign = {Kind::sign};

// SELU and the tanh approximation of GELU, to Darknet's digits.
inline constexpr float kSeluScale = 1.0507f;
inline constexpr float kSeluAlpha = 1.6732f;
inline constexpr float kGeluLinear = 0.797885f;
inline constexpr float kGeluCubic = 0.035677f;

// By the names of cfg files. A slope that has none there is called "leaky_relu", which find_activation() does not know.
std::optional<Activation> find_activation(std::string_view name);
std::string_view activation_name(Activation activation);
std::vector<std::string> activation_names();

inline float sigmoid(float x) { return 1 / (1 + std::exp(-x)); }

float activate(Activation activation, float x);
/// At a kink it is the one that Darknet takes.
float activation_derivative(Activation activation, float x);

}  // namespace darkling

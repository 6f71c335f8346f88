#pragma once

#include <cmath>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace darkling {

enum class Activation {
  linear,
  relu,
  leaky,
  relie,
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
  sign,  // ±1, for xnor layers only. Training takes hardtan's slope for it.
};

std::optional<Activation> find_activation(std::string_view name);
std::string_view activation_name(Activation activation);
std::vector<std::string> activation_names();

inline float sigmoid(float x) { return 1 / (1 + std::exp(-x)); }

float activate(Activation activation, float x);
/// The derivative at x. At a kink it is the slope that Darknet takes.
float activation_slope(Activation activation, float x);

/// For the activations of the form max(x, a·x), the slope a.
constexpr std::optional<float> negative_slope(Activation activation) {
  switch (activation) {
    case Activation::linear: return 1.0f;
    case Activation::relu: return 0.0f;
    case Activation::leaky: return 0.1f;
    case Activation::relie: return 0.01f;
    default: return std::nullopt;
  }
}

}  // namespace darkling

#include "graph/activation.hpp"

#include <algorithm>
#include <array>

#include "base/numbers.hpp"

namespace darkling {
namespace {

// In the order of the enumeration.
constexpr std::array<std::string_view, 19> kNames = {
    "linear",   "relu",  "leaky", "relie", "ramp", "relu6", "hardtan", "lhtan", "plse",     "stair",
    "logistic", "loggy", "tanh",  "elu",   "selu", "gelu",  "swish",   "mish",  "hard_mish"};

constexpr float kSeluScale = 1.0507f;
constexpr float kSeluAlpha = 1.6732f;
constexpr float kGeluLinear = 0.797885f;
constexpr float kGeluCubic = 0.035677f;

float softplus(float x) { return x > 20 ? x : std::log1p(std::exp(x)); }
float gelu_tanh(float x) { return std::tanh(kGeluLinear * x + kGeluCubic * x * x * x); }
bool on_odd_step(float x) { return std::fmod(std::floor(x), 2.0f) != 0; }

}  // namespace

std::optional<Activation> find_activation(std::string_view name) {
  if (name == "revleaky") return Activation::leaky;
  const auto* found = std::ranges::find(kNames, name);
  if (found == kNames.end()) return std::nullopt;
  return static_cast<Activation>(found - kNames.begin());
}

std::string_view activation_name(Activation activation) {
  return activation == Activation::sign ? "sign" : kNames.at(static_cast<std::size_t>(activation));
}

std::vector<std::string> activation_names() { return {kNames.begin(), kNames.end()}; }

float activate(Activation activation, float x) {
  switch (activation) {
    case Activation::linear:
    case Activation::relu:
    case Activation::leaky:
    case Activation::relie: return x > 0 ? x : *negative_slope(activation) * x;
    case Activation::ramp: return std::max(x, 0.0f) + 0.1f * x;
    case Activation::relu6: return std::clamp(x, 0.0f, 6.0f);
    case Activation::hardtan: return std::clamp(x, -1.0f, 1.0f);
    case Activation::lhtan: return x < 0 ? 0.001f * x : x > 1 ? 1 + 0.001f * (x - 1) : x;
    case Activation::plse: return x < -4 ? 0.01f * (x + 4) : x > 4 ? 1 + 0.01f * (x - 4) : 0.125f * x + 0.5f;
    case Activation::stair: return std::floor(x / 2) + (on_odd_step(x) ? x - std::floor(x) : 0);
    case Activation::logistic: return sigmoid(x);
    case Activation::loggy: return 2 * sigmoid(x) - 1;
    case Activation::tanh: return std::tanh(x);
    case Activation::elu: return x >= 0 ? x : std::expm1(x);
    case Activation::selu: return kSeluScale * (x >= 0 ? x : kSeluAlpha * std::expm1(x));
    case Activation::gelu: return 0.5f * x * (1 + gelu_tanh(x));
    case Activation::swish: return x * sigmoid(x);
    case Activation::mish: return x * std::tanh(softplus(x));
    case Activation::hard_mish: return x > 0 ? x : x > -2 ? x * x / 2 + x : 0;
    case Activation::sign: return x > 0 ? 1 : -1;
  }
  return x;
}

float activation_slope(Activation activation, float x) {
  switch (activation) {
    case Activation::linear:
    case Activation::relu:
    case Activation::leaky:
    case Activation::relie: return x > 0 ? 1 : *negative_slope(activation);
    case Activation::ramp: return x > 0 ? 1.1f : 0.1f;
    case Activation::relu6: return x > 0 && x < 6 ? 1 : 0;
    case Activation::sign:
    case Activation::hardtan: return x > -1 && x < 1 ? 1 : 0;
    case Activation::lhtan: return x > 0 && x < 1 ? 1 : 0.001f;
    case Activation::plse: return x < -4 || x > 4 ? 0.01f : 0.125f;
    case Activation::stair: return on_odd_step(x) ? 1 : 0;
    case Activation::logistic: return sigmoid(x) * sigmoid(-x);
    case Activation::loggy: return 2 * sigmoid(x) * sigmoid(-x);
    case Activation::tanh: return 1 - square(std::tanh(x));
    case Activation::elu: return x >= 0 ? 1 : std::exp(x);
    case Activation::selu: return kSeluScale * (x >= 0 ? 1 : kSeluAlpha * std::exp(x));
    case Activation::gelu:
      return 0.5f * (1 + gelu_tanh(x) + x * (1 - square(gelu_tanh(x))) * (kGeluLinear + 3 * kGeluCubic * x * x));
    case Activation::swish: return sigmoid(x) * (1 + x * sigmoid(-x));
    case Activation::mish: {
      const float gate = std::tanh(softplus(x));
      return gate + x * (1 - square(gate)) * sigmoid(x);
    }
    case Activation::hard_mish: return x > 0 ? 1 : x > -2 ? x + 1 : 0;
  }
  return 1;
}

}  // namespace darkling

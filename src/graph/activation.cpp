#include "graph/activation.hpp"

#include <algorithm>
#include <array>
#include <numbers>

#include "base/numbers.hpp"

namespace darkling {
namespace {

using Kind = Activation::Kind;
using Named = std::pair<std::string_view, Activation>;
constexpr auto kNamed = std::to_array<Named>({{"linear", Activation::linear},
                                              {"relu", Activation::relu},
                                              {"leaky", Activation::leaky},
                                              {"relie", Activation::leaky_relu(0.01f)},
                                              {"ramp", {Kind::ramp}},
                                              {"relu6", {Kind::relu6}},
                                              {"hardtan", {Kind::hardtan}},
                                              {"lhtan", {Kind::lhtan}},
                                              {"plse", {Kind::plse}},
                                              {"stair", {Kind::stair}},
                                              {"logistic", {Kind::logistic}},
                                              {"loggy", {Kind::loggy}},
                                              {"tanh", Activation::tanh},
                                              {"elu", {Kind::elu}},
                                              {"selu", {Kind::selu}},
                                              {"gelu", {Kind::gelu}},
                                              {"swish", {Kind::swish}},
                                              {"mish", {Kind::mish}},
                                              {"hard_mish", {Kind::hard_mish}},
                                              {"exact_gelu", {Kind::exact_gelu}},
                                              {"hard_sigmoid", Activation::hard_sigmoid()},
                                              {"hard_swish", {Kind::hard_swish}}});

float softplus(float x) { return x > 20 ? x : std::log1p(std::exp(x)); }
float gelu_tanh(float x) { return std::tanh(kGeluLinear * x + kGeluCubic * x * x * x); }
float normal_cdf(float x) { return std::erfc(-x / std::numbers::sqrt2_v<float>) / 2; }
bool on_odd_step(float x) { return std::fmod(std::floor(x), 2.0f) != 0; }

}  // namespace

std::optional<Activation> find_activation(std::string_view name) {
  if (name == "revleaky") return Activation::leaky;
  const auto* found = std::ranges::find(kNamed, name, &Named::first);
  return found != kNamed.end() ? std::optional(found->second) : std::nullopt;
}

std::string_view activation_name(Activation activation) {
  const auto* found = std::ranges::find(kNamed, activation, &Named::second);
  return found != kNamed.end()                   ? found->first
         : activation == Activation::sign        ? "sign"
         : activation.kind == Kind::hard_sigmoid ? "hard_sigmoid"
                                                 : "leaky_relu";
}

std::vector<std::string> activation_names() {
  std::vector<std::string> names(kNamed.size());
  std::ranges::transform(kNamed, names.begin(), &Named::first);
  return names;
}

float activate(Activation activation, float x) {
  using enum Activation::Kind;
  switch (activation.kind) {
    case leaky_relu: return x > 0 ? x : activation.slope * x;
    case ramp: return std::max(x, 0.0f) + 0.1f * x;
    case relu6: return std::clamp(x, 0.0f, 6.0f);
    case hardtan: return std::clamp(x, -1.0f, 1.0f);
    case lhtan: return x < 0 ? 0.001f * x : x > 1 ? 1 + 0.001f * (x - 1) : x;
    case plse: return x < -4 ? 0.01f * (x + 4) : x > 4 ? 1 + 0.01f * (x - 4) : 0.125f * x + 0.5f;
    case stair: return std::floor(x / 2) + (on_odd_step(x) ? x - std::floor(x) : 0);
    case logistic: return sigmoid(x);
    case loggy: return 2 * sigmoid(x) - 1;
    case tanh: return std::tanh(x);
    case elu: return x >= 0 ? x : std::expm1(x);
    case selu: return kSeluScale * (x >= 0 ? x : kSeluAlpha * std::expm1(x));
    case gelu: return 0.5f * x * (1 + gelu_tanh(x));
    case swish: return x * sigmoid(x);
    case mish: return x * std::tanh(softplus(x));
    case hard_mish: return x > 0 ? x : x > -2 ? x * x / 2 + x : 0;
    case exact_gelu: return x * normal_cdf(x);
    case hard_sigmoid: return std::clamp(activation.slope * x + 0.5f, 0.0f, 1.0f);
    case hard_swish: return x * std::clamp(x / 6 + 0.5f, 0.0f, 1.0f);
    case sign: return x > 0 ? 1 : -1;
  }
  return x;
}

float activation_derivative(Activation activation, float x) {
  using enum Activation::Kind;
  switch (activation.kind) {
    case leaky_relu: return x > 0 ? 1 : activation.slope;
    case ramp: return x > 0 ? 1.1f : 0.1f;
    case relu6: return x > 0 && x < 6 ? 1 : 0;
    case sign:
    case hardtan: return x > -1 && x < 1 ? 1 : 0;
    case lhtan: return x > 0 && x < 1 ? 1 : 0.001f;
    case plse: return x < -4 || x > 4 ? 0.01f : 0.125f;
    case stair: return on_odd_step(x) ? 1 : 0;
    case logistic: return sigmoid(x) * sigmoid(-x);
    case loggy: return 2 * sigmoid(x) * sigmoid(-x);
    case tanh: return 1 - square(std::tanh(x));
    case elu: return x >= 0 ? 1 : std::exp(x);
    case selu: return kSeluScale * (x >= 0 ? 1 : kSeluAlpha * std::exp(x));
    case gelu:
      return 0.5f * (1 + gelu_tanh(x) + x * (1 - square(gelu_tanh(x))) * (kGeluLinear + 3 * kGeluCubic * x * x));
    case swish: return sigmoid(x) * (1 + x * sigmoid(-x));
    case mish: {
      const float gate = std::tanh(softplus(x));
      return gate + x * (1 - square(gate)) * sigmoid(x);
    }
    case hard_mish: return x > 0 ? 1 : x > -2 ? x + 1 : 0;
    case exact_gelu: return normal_cdf(x) + x * std::exp(-x * x / 2) / std::sqrt(2 * std::numbers::pi_v<float>);
    case hard_sigmoid: return std::abs(activation.slope * x) < 0.5f ? activation.slope : 0;
    case hard_swish: return x > 3 ? 1 : x > -3 ? x / 3 + 0.5f : 0;
  }
  return 1;
}

}  // namespace darkling

#include "model/model_spec.hpp"

#include <array>

#include "base/error.hpp"
#include "model/builder.hpp"

namespace darkling {
namespace {

constexpr auto kChannelNormNames = std::to_array<std::pair<std::string_view, ChannelNorm::Term>>({
    {"normalize_channels", ChannelNorm::Term::floored},
    {"normalize_channels_softmax", ChannelNorm::Term::exponential},
    {"normalize_channels_softmax_maxval", ChannelNorm::Term::shifted_exponential},
});

}  // namespace

std::optional<nn::Nonlinearity> nn::Nonlinearity::find(std::string_view name) {
  for (const auto& [own, term] : kChannelNormNames) {
    if (own == name) return Nonlinearity{.channel_norm = term};
  }
  const std::optional<Activation> function = find_activation(name);
  return function ? std::optional(Nonlinearity{*function}) : std::nullopt;
}

std::string_view nn::Nonlinearity::name() const {
  for (const auto& [own, term] : kChannelNormNames) {
    if (term == channel_norm) return own;
  }
  return activation_name(function);
}

std::string Origin::locate(std::string_view field) const {
  if (const auto found = fields.find(field); found != fields.end()) return found->second;
  return field.empty() ? place : fmt::format("{} {}", place, field);
}

void ModelSpec::resize(int width, int height) {
  if (std::min(width, height) < 1 || std::max(width, height) > kLongestSide)
    fail("the size {}x{} is out of range; each side must be from 1 to {}", width, height, kLongestSide);
  input = {input.channels, height, width};
}

}  // namespace darkling

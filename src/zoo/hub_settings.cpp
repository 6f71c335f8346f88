#include "zoo/hub_settings.hpp"

#include "base/error.hpp"
#include "base/text.hpp"
#include "platform/machine.hpp"

namespace darkling {
namespace {

/// Those tools expand a tilde themselves, so files of settings have one unexpanded.
std::optional<std::filesystem::path> folder_named_by(const char* variable) {
  const std::optional<std::string> value = environment(variable);
  if (!value) return std::nullopt;
  if (value->starts_with("~/")) return home_folder().value_or("~") / value->substr(2);
  return *value;
}

std::optional<std::filesystem::path> hub_cache() {
  if (auto cache = folder_named_by("HF_HUB_CACHE")) return cache;
  if (auto cache = folder_named_by("HUGGINGFACE_HUB_CACHE")) return cache;
  if (const auto home = folder_named_by("HF_HOME")) return *home / "hub";
  if (const auto all = folder_named_by("XDG_CACHE_HOME")) return *all / "huggingface/hub";
  if (const auto home = home_folder()) return *home / ".cache/huggingface/hub";
  return std::nullopt;
}

}  // namespace

std::string hub_endpoint() {
  std::string endpoint = environment("HF_ENDPOINT").value_or("https://huggingface.co");
  if (endpoint.ends_with('/')) endpoint.pop_back();
  return endpoint;
}

std::string hub_token() {
  std::string token(trim(environment("HF_TOKEN").value_or("")));
  if (token.find_first_of("\r\n") != std::string::npos) fail("HF_TOKEN has several lines; it should hold one token");
  return token;
}

bool is_hub_offline() {
  const std::string value = lower_case(environment("HF_HUB_OFFLINE").value_or(""));
  return value == "1" || value == "on" || value == "yes" || value == "true";
}

std::optional<std::filesystem::path> hub_snapshots(std::string_view repository) {
  const auto cache = hub_cache();
  if (!cache) return std::nullopt;
  const std::size_t slash = repository.find('/');
  return *cache / fmt::format("models--{}--{}", repository.substr(0, slash), repository.substr(slash + 1)) /
         "snapshots";
}

}  // namespace darkling

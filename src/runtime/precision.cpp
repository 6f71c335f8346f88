#include "runtime/precision.hpp"

#include <array>

#include "base/error.hpp"

namespace darkling {

std::string_view precision_name(Precision precision) {
  constexpr std::array kNames = {"fp32", "tf32", "fp16", "bf16", "auto"};
  return kNames.at(static_cast<std::size_t>(precision));
}

void warn_of_precision(const Backend& backend, Precision wanted, const MessageHandler& warn) {
  const Precision taken = backend.resolve(wanted);
  if (taken == wanted || wanted == Precision::automatic) return;
  log_warning(warn, "{} ({}) cannot compute in {}, so it takes {}", backend.name(), backend.description(),
              precision_name(wanted), precision_name(taken));
}

}  // namespace darkling

#include "data/findings.hpp"

#include "base/text.hpp"

namespace darkling {
namespace {

std::vector<std::string> first_few(std::vector<std::string> messages) {
  constexpr std::size_t kShown = 20;
  if (const std::size_t count = messages.size(); count > kShown) {
    messages.resize(kShown);
    messages.push_back(fmt::format("and {} more; darkling check lists them all", count - kShown));
  }
  return messages;
}

}  // namespace

void Findings::raise(const MessageHandler& warn) {
  for (const std::string& warning : first_few(std::exchange(warnings, {}))) log_warning(warn, "{}", warning);
  if (faults.size() == 1) throw Error(faults.front());
  if (!faults.empty()) fail("{} faults:\n  {}", faults.size(), join(first_few(faults), "\n  "));
}

}  // namespace darkling

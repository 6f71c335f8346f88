#include "platform/machine.hpp"

#include "base/error.hpp"
#include "base/text.hpp"

namespace darkling {

void require_memory(Index bytes, std::string_view what, std::string_view advice) {
  constexpr Index kNotWorthAsking = Index{32} << 20;
  if (bytes < kNotWorthAsking) return;
  if (const Index available = available_memory(); bytes > available) {
    fail("{} needs {} of memory, but only {} is available; {}", what, describe_bytes(bytes), describe_bytes(available),
         advice);
  }
}

}  // namespace darkling

#include "runtime/bytes.hpp"

#include <algorithm>

namespace darkling {

void round_to_bytes(std::span<const float> values, std::byte* bytes) {
  std::ranges::transform(values, bytes, [](float value) {
    // NOLINTNEXTLINE(bugprone-incorrect-roundings): lround() would keep the loop from being vectorised.
    return static_cast<std::byte>(std::clamp(static_cast<int>(255 * value + 0.5f), 0, 255));
  });
}

}  // namespace darkling

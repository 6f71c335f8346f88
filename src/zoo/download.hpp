#pragma once

#include <filesystem>
#include <functional>

#include "base/numbers.hpp"

namespace darkling {

/// Appends to `file` whatever it lacks of what lies at `address`, and tries again as long as that brings more. Anything
/// longer than `most_bytes` is refused. `go_on` is told the size so far.
void download(const std::string& address, const std::filesystem::path& file, Index most_bytes,
              const std::function<bool(Index)>& go_on = {});

}  // namespace darkling

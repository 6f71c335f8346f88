// For suggestions after a typing error.
#pragma once

#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "darkling/export.hpp"

namespace darkling {

/// The candidate that `word` is most likely a misspelling of, if any is close.
DARKLING_API std::optional<std::string> nearest_word(std::string_view word, std::span<const std::string> candidates);

}  // namespace darkling

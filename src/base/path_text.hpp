// Paths as text.
#pragma once

#include <algorithm>
#include <filesystem>
#include <string>

namespace darkling {

/// UTF-8 with forward slashes on every system, so that what is stored or compared is the same everywhere.
inline std::string path_text(const std::filesystem::path& path) {
  std::string text = path.string();
  if constexpr (std::filesystem::path::preferred_separator != '/') std::ranges::replace(text, '\\', '/');
  return text;
}

}  // namespace darkling

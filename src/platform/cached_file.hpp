// Results that are dear to make again.
#pragma once

#include <filesystem>
#include <optional>
#include <string>

namespace darkling {

/// One file in the user's cache. A cache that is missing, damaged or read-only only costs time.
class CachedFile {
 public:
  /// `key` is all that the result depends on.
  CachedFile(std::string_view folder, std::string_view key);

  const std::filesystem::path& path() const { return path_; }
  std::optional<std::string> load() const;
  void save(std::string_view bytes) const;

 private:
  std::filesystem::path path_;
};

}  // namespace darkling

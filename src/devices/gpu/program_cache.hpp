// The kernels' source, and what has been compiled from it.
#pragma once

#include <filesystem>
#include <optional>
#include <string>

namespace darkling::gpu {

enum class Language { opencl, cuda };

std::string kernel_source(Language language, int group);

/// One compiled program on disk. A cache that is missing, damaged or read-only only costs time.
class CachedProgram {
 public:
  /// `key` is all that the result depends on: source, device and compiler.
  explicit CachedProgram(std::string_view key);

  std::optional<std::string> load() const;
  void save(std::string_view binary) const;

 private:
  std::filesystem::path path_;
};

}  // namespace darkling::gpu

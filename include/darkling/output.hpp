// The rule by which every command writes a file: whole or not at all, and never in place of the user's work.
#pragma once

#include <filesystem>
#include <string_view>
#include <vector>

#include "darkling/export.hpp"

namespace darkling {

/// What an output may replace.
struct OutputPolicy {
  std::vector<std::filesystem::path> inputs = {};  // Never these, nor the files in those that are folders.
  bool overwrite = false;  // Any other file. Without it, only one that bears the mark of an earlier output.
};

/// A file that is to be written. Make it before the work, so that a refusal comes at once.
class DARKLING_API OutputFile {
 public:
  /// Throws if the policy keeps what is at `path`.
  OutputFile(std::filesystem::path path, const OutputPolicy& policy);

  /// Makes its folder and gives its path, for a function that writes in one step itself, such as save_image().
  const std::filesystem::path& prepare() const;
  /// Writes beside its place, and then renames.
  void write(std::string_view bytes) const;

 private:
  std::filesystem::path path_;
};

}  // namespace darkling

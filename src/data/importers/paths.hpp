// Paths as users' files have them: quoted, from Windows, or from before a project moved.
#pragma once

#include <filesystem>
#include <map>
#include <optional>
#include <string>
#include <vector>
#include "darkling/error.hpp"

namespace darkling {
namespace fs = std::filesystem;

/// Finds what the paths in one file mean, also after the project has moved. docs/formats.md gives the rule.
class PathFinder {
 public:
  /// `note` is told each assumption once.
  PathFinder(const fs::path& origin, MessageHandler note);

  /// Against the working folder, or else that of the file.
  std::optional<fs::path> find_as_written(std::string_view written);
  /// Failing that, by the end of the path. Throws if that fits two files.
  std::optional<fs::path> find(std::string_view written);

 private:
  /// The first components of a path stand for a folder.
  struct Relocation {
    std::vector<std::string> components;
    fs::path folder;
  };

  /// In any letter case, as on Windows.
  std::optional<fs::path> descend(fs::path folder, const std::vector<std::string>& components, std::size_t first);
  std::optional<fs::path> search(std::string_view written, const std::vector<std::string>& components);

  fs::path origin_;
  fs::path folder_;
  MessageHandler note_;
  std::vector<Relocation> relocations_;
  std::map<std::string, std::map<std::string, fs::path>> listings_;  // By folder, and case-folded name.
  bool has_compared_ = false;
};

/// Unquoted, and with backslashes turned.
std::string with_slashes(std::string_view written);
bool is_present(const fs::path& path);

}  // namespace darkling

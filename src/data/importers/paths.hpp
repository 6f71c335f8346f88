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

/// Finds what the paths in one file mean, also after the project has moved. docs/data.md gives the rule.
class PathFinder {
 public:
  /// `note` is told each assumption once. With a `fence`, only what lies in that folder is found.
  PathFinder(const fs::path& origin, MessageHandler note, fs::path fence = {});

  /// Against the working folder, or else that of the file. Throws if that gives two different files.
  std::optional<fs::path> find_as_written(std::string_view written);
  /// Failing that, by the end of the path. Throws if that fits two files.
  std::optional<fs::path> find(std::string_view written);

  bool exists(const fs::path& path) const;
  /// For a message that something was not found.
  std::string whereabouts() const;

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
  fs::path fence_;
  MessageHandler note_;
  std::vector<Relocation> relocations_;
  std::map<std::string, std::map<std::string, fs::path>> listings_;  // By folder, and case-folded name.
};

/// Unquoted, and with backslashes turned.
std::string with_slashes(std::string_view written);
std::string_view folder_part(std::string_view path);
/// Label Studio puts eight hexadecimal digits before the names of the files that are uploaded to it.
std::string without_upload_hash(const std::string& name);
bool is_present(const fs::path& path);
/// Without dots or a last slash, but with its links.
fs::path absolute_form(const fs::path& path);
/// As they are written, or once their links are followed.
bool is_within(const fs::path& path, const fs::path& folder);

}  // namespace darkling

// The small text files around a data set: lists of pictures, class names and .data files.
#pragma once

#include <filesystem>
#include <map>
#include <optional>
#include <string>
#include <vector>

namespace darkling {

bool has_picture_extension(const std::filesystem::path& path);
std::vector<std::filesystem::path> pictures_below(const std::filesystem::path& folder);

/// A path as written in the file `origin`, tried against the working folder and then against that file's.
std::filesystem::path resolve_path(std::string_view written, const std::filesystem::path& origin);

struct ListEntry {
  std::filesystem::path path;
  int line;
};

std::vector<ListEntry> read_list(const std::filesystem::path& list);
/// Tells a list of pictures from other text.
bool is_picture_list(const std::filesystem::path& path);

std::vector<std::string> read_names(const std::filesystem::path& path);
/// "0", "1" and so on.
std::vector<std::string> numbered_names(int count);

/// The file in a folder with this extension, if there is exactly one.
std::optional<std::filesystem::path> only_file_in(const std::filesystem::path& folder, std::string_view extension);

/// The keys and values of a .data file. The first of a repeated key holds.
std::map<std::string, std::string> read_settings(const std::filesystem::path& path);

}  // namespace darkling

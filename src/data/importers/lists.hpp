// The small text files around a data set: lists of pictures, class names and .data files.
#pragma once

#include <filesystem>
#include <map>
#include <optional>
#include <string>
#include <vector>
#include "darkling/error.hpp"

namespace darkling {

bool has_picture_extension(const std::filesystem::path& path);
/// Warns of those in formats that cannot be read.
std::vector<std::filesystem::path> pictures_among(std::vector<std::filesystem::path> files, const MessageHandler& warn);

struct ListEntry {
  std::filesystem::path path;
  int line;
};

std::vector<ListEntry> read_list(const std::filesystem::path& list, const MessageHandler& note = {});

std::vector<std::string> read_names(const std::filesystem::path& path);
/// "0", "1" and so on.
std::vector<std::string> numbered_names(int count);

/// The file in a folder with this extension, if there is exactly one.
std::optional<std::filesystem::path> only_file_in(const std::filesystem::path& folder, std::string_view extension);

/// The keys and values of a .data file. The first of a repeated key holds.
std::map<std::string, std::string> read_settings(const std::filesystem::path& path);

}  // namespace darkling

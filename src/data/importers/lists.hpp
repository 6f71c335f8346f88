// The small text files around a data set: lists of pictures, class names and .data files.
#pragma once

#include "data/importers/paths.hpp"

namespace darkling {

bool has_picture_extension(const fs::path& path);
/// Warns of those in formats that cannot be read.
std::vector<fs::path> pictures_among(std::vector<fs::path> files, const MessageHandler& warn);

struct ListEntry {
  fs::path path;
  int line;
  bool is_found;
};

std::vector<ListEntry> read_list(const fs::path& list, const MessageHandler& note = {}, const fs::path& fence = {});

std::vector<std::string> read_names(const fs::path& path);
/// "0", "1" and so on.
std::vector<std::string> numbered_names(int count);

/// The file in a folder with this extension, if there is exactly one.
std::optional<fs::path> only_file_in(const fs::path& folder, std::string_view extension);

/// The keys and values of a .data file. The first of a repeated key holds.
std::map<std::string, std::string> read_settings(const fs::path& path);

}  // namespace darkling

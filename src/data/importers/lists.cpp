#include "data/importers/lists.hpp"

#include <array>

#include "base/error.hpp"
#include "base/files.hpp"
#include "base/text.hpp"
#include "darkling/image.hpp"
#include "platform/whole_files.hpp"

namespace darkling {
namespace fs = std::filesystem;

bool has_picture_extension(const fs::path& path) {
  constexpr auto kExtensions = std::to_array<std::string_view>(
      {".jpg", ".jpeg", ".jpe", ".jfif", ".png", ".webp", ".tif", ".tiff", ".bmp", ".pbm", ".pgm", ".ppm", ".pnm"});
  return std::ranges::find(kExtensions, extension_of(path)) != kExtensions.end();
}

std::vector<fs::path> pictures_below(const fs::path& folder) {
  std::vector<fs::path> files = list_tree(folder);
  std::erase_if(files, [](const fs::path& file) { return !has_picture_extension(file); });
  return files;
}

fs::path resolve_path(std::string_view written, const fs::path& origin) {
  const std::string literal(unquote(written));
  std::string with_slashes = literal;
  std::ranges::replace(with_slashes, '\\', '/');
  std::error_code ignored;
  for (fs::path path : {literal, with_slashes}) {
    if (fs::exists(path, ignored)) return path;
    if (fs::path beside = origin.parent_path() / path; fs::exists(beside, ignored)) return beside;
  }
  return with_slashes;
}

std::vector<ListEntry> read_list(const fs::path& list) {
  const std::string text = read_text(list);
  std::vector<ListEntry> entries;
  for (const Line& line : split_lines(text)) {
    fs::path path = resolve_path(line.text, list);
    if (!line.text.starts_with('#') || is_file(path)) entries.push_back({std::move(path), line.number});
  }
  return entries;
}

bool is_picture_list(const fs::path& path) {
  if (extension_of(path) == ".list") return true;
  if (extension_of(path) != ".txt") return false;
  const std::string text = read_text(path);
  const std::vector<Line> lines = split_lines(text);
  const auto first = std::ranges::find_if(lines, [](const Line& line) { return !line.text.starts_with('#'); });
  return first == lines.end() || has_picture_extension(unquote(first->text));
}

std::vector<std::string> read_names(const fs::path& path) {
  const std::string text = read_text(path);
  std::vector<std::string> names;
  for (const Line& line : split_lines(text)) names.emplace_back(line.text);
  if (names.empty()) fail("{}: is empty; it should hold one class name a line", path);
  return names;
}

std::vector<std::string> numbered_names(int count) {
  std::vector<std::string> names(count);
  for (int k = 0; k < count; ++k) names[k] = std::to_string(k);
  return names;
}

std::optional<fs::path> only_file_in(const fs::path& folder, std::string_view extension) {
  std::vector<fs::path> files = list_folder(folder);
  std::erase_if(files, [&](const fs::path& file) { return extension_of(file) != extension || !is_file(file); });
  return files.size() == 1 ? std::optional(files.front()) : std::nullopt;
}

std::map<std::string, std::string> read_settings(const fs::path& path) {
  const std::string text = read_text(path);
  std::map<std::string, std::string> settings;
  for (const Line& line : split_lines(text)) {
    if (line.text.starts_with('#') || line.text.starts_with(';')) continue;
    const std::size_t equals = line.text.find('=');
    if (equals == std::string_view::npos)
      fail("{}:{}: found {}; expected key=value", path, line.number, excerpt(line.text));
    const std::string_view value = line.text.substr(equals + 1);
    settings.emplace(lower_case(trim(line.text.substr(0, equals))), trim(value.substr(0, value.find(" #"))));
  }
  return settings;
}

std::vector<fs::path> find_images(const fs::path& source) {
  std::vector<fs::path> pictures;
  if (is_folder(source)) {
    pictures = pictures_below(source);
  } else if (extension_of(source) == ".txt" || extension_of(source) == ".list") {
    for (ListEntry& entry : read_list(source)) pictures.push_back(std::move(entry.path));
  } else {
    pictures = {source};
  }
  if (pictures.empty()) fail("{}: holds no pictures", source);
  return pictures;
}

}  // namespace darkling

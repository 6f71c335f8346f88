#include "data/importers/lists.hpp"

#include <array>

#include "darkling/image.hpp"
#include "data/findings.hpp"
#include "data/importers/own_outputs.hpp"
#include "model/run_files.hpp"
#include "platform/whole_files.hpp"

namespace darkling {
namespace {

bool has_picture_signature(const fs::path& file) {
  constexpr Index kSignatureBytes = 12;  // Where those of WebP and HEIF end.
  const std::string extension = extension_of(file);
  std::string start;
  if (Findings ignored; extension == ".txt" || extension == ".xml" || extension == ".json" ||
                        !ignored.attempt([&] { start = InputFile(file).peek(kSignatureBytes); }))
    return false;
  return start.starts_with("\xff\xd8\xff") || start.starts_with("\x89PNG") || start.ends_with("WEBP") ||
         start.ends_with("ftypheic") || start.ends_with("ftypavif");
}

}  // namespace

bool has_picture_extension(const fs::path& path) {
  constexpr auto kExtensions = std::to_array<std::string_view>({".jpg", ".jpeg", ".jpe", ".jfif", ".png", ".webp",
                                                                ".tif", ".tiff", ".bmp", ".pbm", ".pgm", ".ppm", ".pnm",
                                                                ".gif", ".heic", ".heif", ".avif", ".mpo", ".dib"});
  return std::ranges::find(kExtensions, extension_of(path)) != kExtensions.end();
}

std::vector<fs::path> pictures_among(std::vector<fs::path> files, const MessageHandler& warn) {
  constexpr auto kUnreadable =
      std::to_array<std::string_view>({".arw", ".cr2", ".cr3", ".dcm", ".dng", ".exr", ".hdr", ".j2k", ".jp2", ".jxl",
                                       ".nef", ".orf", ".pcx", ".pfm", ".psd", ".raf", ".raw", ".rw2", ".tga"});
  Tally unreadable;
  Tally misnamed;
  std::erase_if(files, [&](const fs::path& file) {
    if (has_picture_extension(file)) return false;
    if (std::ranges::count(kUnreadable, extension_of(file)) > 0)
      unreadable.add(path_text(file));
    else if (has_picture_signature(file))
      misnamed.add(path_text(file));
    return true;
  });
  Findings findings;
  findings.warn(unreadable, "is passed over, as this kind of picture cannot be read; save it as JPEG or PNG");
  findings.warn(misnamed, "is a picture, but is passed over since its name does not end like one");
  findings.raise(warn);
  return files;
}

std::vector<ListEntry> read_list(const fs::path& list, const MessageHandler& note, const fs::path& fence) {
  const std::string text = read_text(list);
  PathFinder finder(list, note, fence);
  std::vector<ListEntry> entries;
  for (const Line& line : split_lines(text)) {
    const bool may_be_comment = line.text.starts_with('#');
    const auto path = may_be_comment ? finder.find_as_written(line.text) : finder.find(line.text);
    if (path || !may_be_comment)
      entries.push_back({path ? *path : fs::path(with_slashes(line.text)), line.number, path && is_file(*path)});
  }
  return entries;
}

std::vector<std::string> read_names(const fs::path& path) {
  // A run has the names of its class folders, which are bytes in any encoding.
  const std::string text = path.filename() == run_file::kNames ? decode_text(read_file(path), path) : read_text(path);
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

std::vector<fs::path> find_images(const fs::path& source, const MessageHandler& on_message) {
  std::vector<fs::path> pictures;
  if (is_folder(source)) {
    pictures = pictures_among(list_data(source, on_message), on_message);
  } else if (extension_of(source) == ".txt" || extension_of(source) == ".list") {
    for (ListEntry& entry : read_list(source, on_message)) pictures.push_back(std::move(entry.path));
  } else {
    pictures = {source};
  }
  if (pictures.empty()) fail("{}: holds no pictures", source);
  return pictures;
}

}  // namespace darkling

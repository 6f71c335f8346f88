// Telling videos from other files, and finding the sources in a folder.
#include <algorithm>
#include <array>

#include "base/error.hpp"
#include "darkling/sources.hpp"
#include "data/importers/lists.hpp"
#include "image/codecs.hpp"
#include "platform/files.hpp"
#include "platform/output.hpp"
#include "video/versions.hpp"

namespace darkling {
namespace {

/// These count even if they are too damaged to be recognised, so that the damage is reported.
bool has_video_extension(const fs::path& path) {
  constexpr auto kExtensions =
      std::to_array<std::string_view>({".264",  ".265",  ".3gp",  ".avi", ".dav",   ".flv",  ".gif", ".h264", ".h265",
                                       ".hevc", ".m2ts", ".m3u8", ".m4v", ".mjpeg", ".mjpg", ".mkv", ".mov",  ".mp4",
                                       ".mpeg", ".mpg",  ".mts",  ".ogv", ".ts",    ".webm", ".wmv", ".y4m"});
  return std::ranges::count(kExtensions, extension_of(path)) > 0;
}

/// Empty if it cannot be read.
std::string head_of_file(const fs::path& file) {
  try {
    return InputFile(file).peek(kPictureHeadBytes);
  } catch (const Error&) {
    return {};
  }
}

/// Labels and their like are no reason to load FFmpeg. A playlist must not be followed unless it was named.
bool is_text_file(std::string_view head) {
  const auto is_letter = [](unsigned char byte) { return byte >= ' ' || byte == '\n' || byte == '\r' || byte == '\t'; };
  return !head.starts_with("YUV4MPEG") && std::ranges::all_of(head, is_letter);
}

/// JPEGs end to end. A photograph may be followed by its gain map or its other half, but says so in an MPF segment.
bool is_motion_jpeg(const fs::path& file, std::string_view head) {
  using namespace std::string_view_literals;
  constexpr Index kLargestFrame = 8 << 20;
  if (!head.starts_with("\xff\xd8\xff") || has_picture_extension(file)) return false;
  const std::string start = InputFile(file).peek(kLargestFrame);
  return start.find("\xff\xd9\xff\xd8\xff") != std::string::npos && start.find("MPF\0"sv) == std::string::npos;
}

bool has_video_content(const fs::path& file) {
  const std::string head = head_of_file(file);
  if (starts_like_picture(head)) return head.starts_with("GIF8") || is_animated_png(head) || is_motion_jpeg(file, head);
  return !is_text_file(head) && holds_moving_pictures(file);
}

bool is_video_in_folder(const fs::path& file) {
  if (has_picture_extension(file)) return false;
  return has_video_extension(file) ? !is_text_file(head_of_file(file)) : has_video_content(file);
}

/// A folder of nothing else was meant: crops, say, are given to a classifier.
void drop_earlier_results(const fs::path& folder, std::vector<fs::path>& sources, std::span<const fs::path> files,
                          const MessageHandler& on_message) {
  std::vector<std::string> label_sets;
  for (const fs::path& file : files) {
    if (file.filename() == output_mark::kSetFile && head_of_file(file).starts_with(output_mark::kModelLabelled))
      label_sets.push_back(path_text(file.parent_path() / ""));
  }
  std::vector<fs::path> originals = sources;
  const std::size_t results = std::erase_if(originals, [&](const fs::path& source) {
    return std::ranges::any_of(label_sets,
                               [&](const std::string& set) { return path_text(source).starts_with(set); }) ||
           (!head_of_file(source).empty() && is_earlier_output(source));
  });
  if (results == 0 || originals.empty()) return;
  log_info(on_message, "{}: {} files in it are earlier results, and are passed over", folder, results);
  sources = std::move(originals);
}

}  // namespace

bool is_video(const std::string& source) {
  if (is_folder(source)) return false;
  if (has_video_extension(source) || source.starts_with("/dev/video")) return true;
  if (is_file(source)) return has_video_content(source);
  const bool is_number = !source.empty() && source.find_first_not_of("0123456789") == std::string::npos;
  std::error_code ignored;
  return !fs::exists(source, ignored) && (is_number || source.find("://") != std::string::npos);
}

std::vector<fs::path> find_sources(const fs::path& source, const MessageHandler& on_message) {
  if (!is_folder(source)) return find_images(source, on_message);
  const std::vector<fs::path> files = list_tree(source);
  std::set<fs::path> chosen;
  std::vector<fs::path> others;
  for (const fs::path& file : files) {
    if (is_video_in_folder(file)) {
      chosen.insert(file);
    } else {
      others.push_back(file);
    }
  }
  for (fs::path& picture : pictures_among(std::move(others), on_message)) chosen.insert(std::move(picture));
  if (chosen.empty()) fail("{}: holds no pictures or videos", source);
  std::vector<fs::path> sources;
  std::ranges::copy_if(files, std::back_inserter(sources), [&](const fs::path& file) { return chosen.contains(file); });
  drop_earlier_results(source, sources, files, on_message);
  return sources;
}

}  // namespace darkling

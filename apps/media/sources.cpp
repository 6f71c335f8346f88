#include <algorithm>
#include <array>

#include "media/video.hpp"

namespace darkling::media {

bool is_video(const std::string& source) {
  constexpr auto kExtensions = std::to_array<std::string_view>(
      {".3gp", ".avi", ".flv", ".gif",  ".h264", ".h265", ".hevc", ".m2ts", ".m4v",  ".mjpeg", ".mjpg",
       ".mkv", ".mov", ".mp4", ".mpeg", ".mpg",  ".mts",  ".ogv",  ".ts",   ".webm", ".wmv",   ".y4m"});
  std::string extension = std::filesystem::path(source).extension();
  for (char& letter : extension)
    letter = letter >= 'A' && letter <= 'Z' ? static_cast<char>(letter - 'A' + 'a') : letter;
  std::error_code ignored;
  if (std::filesystem::is_directory(source, ignored)) return false;
  if (std::ranges::count(kExtensions, extension) > 0 || source.starts_with("/dev/video")) return true;
  const bool is_number = !source.empty() && source.find_first_not_of("0123456789") == std::string::npos;
  return !std::filesystem::exists(source, ignored) && (is_number || source.find("://") != std::string::npos);
}

}  // namespace darkling::media

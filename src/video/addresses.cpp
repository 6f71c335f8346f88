// What a source's name says: whether it is a video, and which parts of it are secret.
#include <algorithm>
#include <array>

#include "base/text.hpp"
#include "darkling/video.hpp"
#include "platform/files.hpp"

namespace darkling {

bool is_video(const std::string& source) {
  constexpr auto kExtensions = std::to_array<std::string_view>(
      {".3gp", ".avi", ".flv", ".gif",  ".h264", ".h265", ".hevc", ".m2ts", ".m3u8", ".m4v", ".mjpeg", ".mjpg",
       ".mkv", ".mov", ".mp4", ".mpeg", ".mpg",  ".mts",  ".ogv",  ".ts",   ".webm", ".wmv", ".y4m"});
  std::error_code ignored;
  if (is_folder(source)) return false;
  if (std::ranges::count(kExtensions, extension_of(source)) > 0 || source.starts_with("/dev/video")) return true;
  const bool is_number = !source.empty() && source.find_first_not_of("0123456789") == std::string::npos;
  return !std::filesystem::exists(source, ignored) && (is_number || source.find("://") != std::string::npos);
}

std::string without_secrets(std::string text) {
  const auto hide = [&](std::size_t from, std::size_t to) {
    text.replace(from, to - from, "***");
    return from + 3;
  };
  for (std::size_t start = 0; (start = text.find("://", start)) != std::string::npos;) {
    start += 3;
    const auto end = [&] { return std::min({text.find_first_of(" \n", start), text.find("://", start), text.size()}); };
    // People paste passwords as they are, with any of @, / and ? in them. A space too, if no host has come before it.
    const std::size_t colon = text.find_first_of(":/ ", start);
    const bool has_colon = colon != std::string::npos && text[colon] == ':';
    const bool is_port =
        has_colon && text.find_first_not_of("0123456789", colon + 1) >= text.find_first_of("/ ", colon);
    const std::size_t at =
        text.rfind('@', has_colon && !is_port ? std::min(text.find("://", start), text.find('\n', start)) : end());
    if (at != std::string::npos && at > start) start = hide(has_colon && colon < at ? colon + 1 : start, at);
    // Some makers' cameras take them in the path or the query.
    for (const std::string_view word :
         {"password=", "passwd=", "pass=", "pwd=", "pas=", "token=", "key=", "secret=", "auth="}) {
      for (std::size_t found = start; (found = lower_case(text).find(word, found)) < end();)
        found = hide(found + word.size(), std::min(text.find('&', found), end()));
    }
  }
  return text;
}

}  // namespace darkling

// Standard streams, and the files that commands write.
#pragma once

#include <fmt/format.h>

#include <chrono>
#include <darkling/image.hpp>
#include <fstream>
#include <functional>

#include "base/path_text.hpp"

namespace darkling::compat {

/// Flushed at once, since programs drive this one through pipes. Control characters from users' files are defused.
void write_text(std::FILE* stream, std::string text);

template <class... Args>
void print(fmt::format_string<Args...> format, Args&&... args) {
  write_text(stdout, fmt::format(format, std::forward<Args>(args)...));
}

/// A line on standard error.
inline void note(const std::string& text) { write_text(stderr, text + "\n"); }

/// Calls `use` for the picture that is given or, without one, for each that is typed at the prompt. One that cannot
/// be read is reported, and the others go on. Returns the exit status.
int for_each_picture(const std::string& given, int channels,
                     const std::function<void(const std::string&, const Image&)>& use);

/// A file's name up to its first dot.
std::string base_name(const std::filesystem::path& path);
bool is_same(const std::filesystem::path& a, const std::filesystem::path& b);

/// Each write reaches the file at once, as in Darknet, so that other programs can follow it.
class StreamedFile {
 public:
  /// Makes the folders on the way.
  explicit StreamedFile(std::filesystem::path path);
  void write(std::string_view bytes);

 private:
  std::filesystem::path path_;
  std::ofstream stream_;
};

/// A JSON array that is closed however the command ends.
class JsonArrayFile {
 public:
  JsonArrayFile(const std::filesystem::path& path, std::string_view separator);
  ~JsonArrayFile();
  JsonArrayFile(const JsonArrayFile&) = delete;
  JsonArrayFile& operator=(const JsonArrayFile&) = delete;

  void add(std::string_view element);

 private:
  StreamedFile file_;
  std::string_view separator_;
  bool is_empty_ = true;
};

class Timer {
 public:
  double seconds() const { return std::chrono::duration<double>(std::chrono::steady_clock::now() - start_).count(); }

 private:
  std::chrono::steady_clock::time_point start_ = std::chrono::steady_clock::now();
};

}  // namespace darkling::compat

#include "program/console.hpp"

#include <algorithm>
#include <darkling/error.hpp>
#include <iostream>

namespace darkling::compat {

void write_text(std::FILE* stream, std::string text) {
  std::ranges::replace_if(
      text, [](unsigned char byte) { return (byte < ' ' && byte != '\n' && byte != '\t') || byte == 0x7f; }, '?');
  const bool failed = std::fwrite(text.data(), 1, text.size(), stream) != text.size() || std::fflush(stream) != 0;
  if (failed && stream == stdout) throw Error("cannot write the results: " + std::generic_category().message(errno));
}

int for_each_picture(const std::string& given, int channels,
                     const std::function<void(const std::string&, const Image&)>& use) {
  const auto load = [&](const std::string& path) { return load_image(path, channels == 4 ? 4 : 3); };
  if (!given.empty()) {
    use(given, load(given));
    return 0;
  }
  int status = 0;
  for (std::string path; print("Enter Image Path: "), std::getline(std::cin, path);) {
    std::erase(path, '\r');
    if (path.starts_with("\xef\xbb\xbf")) path.erase(0, 3);
    try {
      if (!path.empty()) use(path, load(path));
    } catch (const Error& error) {
      note(fmt::format("darknet: {}", error.what()));
      status = 1;
    }
  }
  return status;
}

std::string base_name(const std::filesystem::path& path) {
  const std::string name = path_text(path.filename());
  return name.substr(0, name.find('.'));
}

bool is_same(const std::filesystem::path& a, const std::filesystem::path& b) {
  std::error_code ignored;
  return std::filesystem::equivalent(a, b, ignored);
}

StreamedFile::StreamedFile(std::filesystem::path path) : path_(std::move(path)) {
  std::error_code ignored;
  std::filesystem::create_directories(path_.parent_path(), ignored);
  stream_.open(path_, std::ios::binary);
  write("");
}

void StreamedFile::write(std::string_view bytes) {
  if (!(stream_ << bytes << std::flush))
    throw Error(fmt::format("{}: cannot write: {}", path_text(path_), std::generic_category().message(errno)));
}

JsonArrayFile::JsonArrayFile(const std::filesystem::path& path, std::string_view separator)
    : file_(path), separator_(separator) {
  file_.write("[\n");
}

JsonArrayFile::~JsonArrayFile() {
  try {
    file_.write("\n]");
  } catch (const Error& error) {
    static_cast<void>(std::fputs(error.what(), stderr));
  }
}

void JsonArrayFile::add(std::string_view element) {
  file_.write(std::string(is_empty_ ? "" : separator_).append(element));
  is_empty_ = false;
}

}  // namespace darkling::compat

// Files read in one piece, if memory allows.
#pragma once

#include <filesystem>
#include <string>

#include "base/path_text.hpp"
#include "base/text.hpp"
#include "platform/files.hpp"
#include "platform/machine.hpp"

namespace darkling {

inline std::string read_file(const std::filesystem::path& path) {
  InputFile file(path);
  require_memory(file.size(), path_text(path), "check that it is the right file");
  return file.peek(file.size());
}

inline std::string read_text(const std::filesystem::path& path) {
  std::string text = decode_text(read_file(path), path);
  require_utf8(text, path);
  return text;
}

}  // namespace darkling

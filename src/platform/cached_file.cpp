#include "platform/cached_file.hpp"

#include "base/error.hpp"
#include "base/fingerprint.hpp"
#include "platform/files.hpp"
#include "platform/machine.hpp"
#include "platform/whole_files.hpp"

namespace darkling {
namespace {

// Drivers do not survive a damaged program, so each file starts with a line that vouches for the rest.
std::string checksum_of(std::string_view bytes) { return fmt::format("{:016x}\n", fingerprint_of(bytes)); }

}  // namespace

CachedFile::CachedFile(std::string_view folder, std::string_view key) {
  if (const auto cache = cache_folder()) path_ = *cache / folder / fmt::format("{:016x}", fingerprint_of(key));
}

std::optional<std::string> CachedFile::load() const {
  try {
    const std::string file = read_file(path_);
    const std::string bytes = file.substr(file.find('\n') + 1);
    if (file.starts_with(checksum_of(bytes))) return bytes;
  } catch (const Error&) {
    // It is made again.
  }
  return std::nullopt;
}

void CachedFile::save(std::string_view bytes) const {
  if (path_.empty()) return;
  try {
    make_folder(path_.parent_path());
    write_file(path_, checksum_of(bytes) + std::string(bytes));
  } catch (const Error&) {
    // It is made again next time.
  }
}

}  // namespace darkling

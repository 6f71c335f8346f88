#include "devices/gpu/program_cache.hpp"

#include "base/error.hpp"
#include "base/fingerprint.hpp"
#include "kernel_sources.hpp"
#include "platform/files.hpp"
#include "platform/machine.hpp"
#include "platform/whole_files.hpp"

namespace darkling::gpu {
namespace {

// Drivers do not survive a damaged binary, so each file starts with a line that vouches for the rest.
std::string checksum_of(std::string_view binary) { return fmt::format("{:016x}\n", fingerprint_of(binary)); }

}  // namespace

std::string kernel_source(Language language, int group) {
  std::string source = fmt::format("#define GROUP {}\n", group);
  source += language == Language::cuda ? kCudaPrelude : kOpenclPrelude;
  for (const char* file : kKernelFiles) source += file;
  return source;
}

CachedProgram::CachedProgram(std::string_view key) {
  if (const auto folder = cache_folder()) path_ = *folder / "kernels" / fmt::format("{:016x}", fingerprint_of(key));
}

std::optional<std::string> CachedProgram::load() const {
  try {
    const std::string file = read_file(path_);
    const std::string binary = file.substr(file.find('\n') + 1);
    if (file.starts_with(checksum_of(binary))) return binary;
  } catch (const Error&) {
    // It is compiled again.
  }
  return std::nullopt;
}

void CachedProgram::save(std::string_view binary) const {
  if (path_.empty()) return;
  try {
    make_folder(path_.parent_path());
    write_file(path_, checksum_of(binary) + std::string(binary));
  } catch (const Error&) {
    // It is compiled again next time.
  }
}

}  // namespace darkling::gpu

#include "platform/files.hpp"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>

#include "base/error.hpp"
#include "platform/listing.hpp"

namespace darkling {
namespace fs = std::filesystem;
namespace {

[[noreturn]] void fail_to(std::string_view action, const fs::path& path) {
  fail("{}: cannot {}: {}", path, action, std::generic_category().message(errno));
}

int number_of(const Descriptor& file) { return static_cast<int>(file.get()); }

}  // namespace

void Descriptor::close() {
  if (is_open()) ::close(static_cast<int>(std::exchange(number_, kNone)));
}

// O_NONBLOCK keeps a named pipe from hanging the open.
InputFile::InputFile(fs::path path)
    : path_(std::move(path)), file_(open(path_.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK)) {
  struct stat status {};
  if (!file_.is_open() || fstat(number_of(file_), &status) != 0) fail_to("open", path_);
  if (S_ISDIR(status.st_mode)) fail("{}: is a folder; expected a file", path_);
  if (!S_ISREG(status.st_mode)) fail("{}: is a device or a pipe; expected a regular file", path_);
  size_ = status.st_size;
}

Index InputFile::read_some(std::span<std::byte> bytes) {
  while (true) {
    const ssize_t count = pread(number_of(file_), bytes.data(), bytes.size(), position_);
    if (count >= 0) return count;
    if (errno != EINTR) fail_to("read", path_);
  }
}

AtomicFile::AtomicFile(fs::path path)
    : path_(std::move(path)),
      temporary_(path_.parent_path() / unfinished_name()),
      file_(open(temporary_.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666)) {
  if (!file_.is_open()) fail_to("write", path_);
}

void AtomicFile::write(std::span<const std::byte> bytes) {
  while (!bytes.empty()) {
    const ssize_t count = ::write(number_of(file_), bytes.data(), bytes.size());
    if (count < 0 && errno == EINTR) continue;
    if (count < 0) fail_to("write", path_);
    bytes = bytes.subspan(count);
  }
}

void AtomicFile::commit() {
  // Renaming over something like /dev/null would destroy it.
  if (struct stat old{}; stat(path_.c_str(), &old) == 0 && !S_ISREG(old.st_mode)) {
    fail("{}: exists and is not a regular file; choose another name", path_);
  }
  if (fdatasync(number_of(file_)) != 0 || rename(temporary_.c_str(), path_.c_str()) != 0) fail_to("write", path_);
  committed_ = true;
}

bool is_same_file(const fs::path& a, const fs::path& b) {
  std::error_code ignored;
  return fs::equivalent(a, b, ignored);
}

std::vector<std::string> names_in(const fs::path& folder, std::error_code& error) {
  std::vector<std::string> names;
  for (fs::directory_iterator entry(folder, error); !error && entry != fs::directory_iterator(); entry.increment(error))
    names.push_back(entry->path().filename());
  return names;
}

int open_for_c_library(const fs::path& path) { return open(path.c_str(), O_RDONLY | O_CLOEXEC); }

}  // namespace darkling

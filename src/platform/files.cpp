#include "platform/files.hpp"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <random>
#include <set>
#include <system_error>

#include "base/error.hpp"
#include "base/text.hpp"

namespace darkling {
namespace fs = std::filesystem;
namespace {

constexpr std::string_view kUnfinishedEnding = ".unfinished";

[[noreturn]] void fail_to(std::string_view action, const fs::path& path) {
  fail("{}: cannot {}: {}", path, action, std::generic_category().message(errno));
}

void collect_files(const fs::path& folder, std::set<fs::path>& ancestors, std::vector<fs::path>& files) {
  std::error_code ignored;
  const auto [real, is_new] = ancestors.insert(fs::canonical(folder, ignored));
  if (!is_new) return;  // A link has led back up the tree.
  for (fs::path& entry : list_folder(folder)) {
    if (is_folder(entry)) {
      collect_files(entry, ancestors, files);
    } else {
      files.push_back(std::move(entry));
    }
  }
  ancestors.erase(real);
}

}  // namespace

Descriptor::~Descriptor() {
  if (number_ >= 0) close(number_);
}

// O_NONBLOCK keeps a named pipe from hanging the open.
InputFile::InputFile(fs::path path)
    : path_(std::move(path)), file_(open(path_.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK)) {
  struct stat status {};
  if (file_.get() < 0 || fstat(file_.get(), &status) != 0) fail_to("open", path_);
  if (S_ISDIR(status.st_mode)) fail("{}: is a folder; expected a file", path_);
  if (!S_ISREG(status.st_mode)) fail("{}: is a device or a pipe; expected a regular file", path_);
  size_ = status.st_size;
}

void InputFile::read(std::span<std::byte> bytes) {
  while (!bytes.empty()) {
    const ssize_t count = pread(file_.get(), bytes.data(), bytes.size(), position_);
    if (count < 0 && errno == EINTR) continue;
    if (count < 0) fail_to("read", path_);
    if (count == 0) fail("{}: ends after {} bytes; at least {} more were expected", path_, position_, bytes.size());
    position_ += count;
    bytes = bytes.subspan(count);
  }
}

std::string InputFile::peek(Index count) {
  std::string bytes(std::min(count, remaining()), '\0');
  read(std::as_writable_bytes(std::span(bytes)));
  position_ -= std::ssize(bytes);
  return bytes;
}

AtomicFile::AtomicFile(fs::path path)
    : path_(std::move(path)),
      temporary_(path_.parent_path() / unfinished_name()),
      file_(open(temporary_.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666)) {
  if (file_.get() < 0) fail_to("write", path_);
}

AtomicFile::~AtomicFile() {
  if (!committed_) unlink(temporary_.c_str());
}

void AtomicFile::write(std::span<const std::byte> bytes) {
  while (!bytes.empty()) {
    const ssize_t count = ::write(file_.get(), bytes.data(), bytes.size());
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
  if (fdatasync(file_.get()) != 0 || rename(temporary_.c_str(), path_.c_str()) != 0) fail_to("write", path_);
  committed_ = true;
}

// Random, since processes in other containers or on other machines may share the folder, and our ids.
std::string unfinished_name() {
  std::random_device source;
  return fmt::format(".{:08x}{:08x}{}", source(), source(), kUnfinishedEnding);
}

bool is_unfinished_write(const fs::path& path) {
  const std::string name = path.filename();
  return name.starts_with('.') && name.ends_with(kUnfinishedEnding);
}

void write_file(const fs::path& path, std::string_view bytes) {
  AtomicFile file(path);
  file.write(bytes);
  file.commit();
}

void make_folder(const fs::path& path) {
  std::error_code error;
  if (!path.empty()) fs::create_directories(path, error);
  if (error) fail("{}: cannot make this folder: {}", path, error.message());
}

bool is_file(const fs::path& path) {
  std::error_code ignored;
  return fs::is_regular_file(path, ignored);
}

bool is_folder(const fs::path& path) {
  std::error_code ignored;
  return fs::is_directory(path, ignored);
}

bool is_same_file(const fs::path& a, const fs::path& b) {
  std::error_code ignored;
  return fs::equivalent(a, b, ignored);
}

std::string extension_of(const fs::path& path) { return lower_case(path.extension().native()); }

std::vector<fs::path> list_folder(const fs::path& folder) {
  std::vector<fs::path> entries;
  std::error_code error;
  for (fs::directory_iterator entry(folder.empty() ? "." : folder, error); !error && entry != fs::directory_iterator();
       entry.increment(error)) {
    const fs::path name = entry->path().filename();
    if (!name.native().starts_with('.') && name != "__MACOSX") entries.push_back(folder / name);
  }
  if (error) fail("{}: cannot list this folder: {}", folder, error.message());
  std::ranges::sort(entries, [](const fs::path& a, const fs::path& b) { return a.native() < b.native(); });
  return entries;
}

std::vector<fs::path> list_tree(const fs::path& folder) {
  std::set<fs::path> ancestors;
  std::vector<fs::path> files;
  collect_files(folder, ancestors, files);
  return files;
}

}  // namespace darkling

#include "platform/files.hpp"

#include <random>
#include <system_error>

#include "base/error.hpp"
#include "base/text.hpp"
#include "platform/listing.hpp"

namespace darkling {
namespace fs = std::filesystem;
namespace {

constexpr std::string_view kUnfinishedEnding = ".unfinished";

void collect_files(const fs::path& folder, std::vector<fs::path>& ancestors, std::vector<fs::path>& files) {
  // A link may lead back up the tree.
  if (std::ranges::any_of(ancestors, [&](const fs::path& above) { return is_same_file(above, folder); })) return;
  ancestors.push_back(folder.empty() ? "." : folder);
  for (fs::path& entry : list_folder(folder)) {
    if (is_folder(entry)) {
      collect_files(entry, ancestors, files);
    } else {
      files.push_back(std::move(entry));
    }
  }
  ancestors.pop_back();
}

}  // namespace

void InputFile::read(std::span<std::byte> bytes) {
  while (!bytes.empty()) {
    const Index count = read_some(bytes);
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

AtomicFile::~AtomicFile() {
  file_.close();
  if (std::error_code ignored; !committed_) fs::remove(temporary_, ignored);
}

// Random, since processes in other containers or on other machines may share the folder, and our ids.
std::string unfinished_name() {
  std::random_device source;
  return fmt::format(".{:08x}{:08x}{}", source(), source(), kUnfinishedEnding);
}

bool is_unfinished_write(const fs::path& path) {
  const std::string name = path_text(path.filename());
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

void remove_at_once(const fs::path& folder) {
  const fs::path hidden = folder.parent_path() / unfinished_name();
  std::error_code ignored;
  fs::rename(folder, hidden, ignored);
  fs::remove_all(hidden, ignored);
}

bool is_file(const fs::path& path) {
  std::error_code ignored;
  return fs::is_regular_file(path, ignored);
}

bool is_folder(const fs::path& path) {
  std::error_code ignored;
  return fs::is_directory(path, ignored);
}

std::string extension_of(const fs::path& path) { return lower_case(path_text(path.extension())); }

std::vector<fs::path> list_folder(const fs::path& folder) {
  std::error_code error;
  std::vector<std::string> names = names_in(folder.empty() ? "." : folder, error);
  std::erase_if(names, [](const std::string& name) { return name.starts_with('.') || name == "__MACOSX"; });
  if (error) fail("{}: cannot list this folder: {}", folder, error.message());
  std::ranges::sort(names);
  std::vector<fs::path> entries(names.size());
  std::ranges::transform(names, entries.begin(), [&](const std::string& name) { return folder / name; });
  return entries;
}

std::vector<fs::path> list_tree(const fs::path& folder) {
  std::vector<fs::path> ancestors;
  std::vector<fs::path> files;
  collect_files(folder, ancestors, files);
  return files;
}

}  // namespace darkling

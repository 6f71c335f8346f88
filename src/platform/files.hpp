// Reading files, replacing them in one step, and listing folders.
#pragma once

#include <filesystem>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "base/numbers.hpp"
#include "darkling/error.hpp"

namespace darkling {

/// Owns a file descriptor, or a handle of Windows.
class Descriptor {
 public:
  static constexpr std::intptr_t kNone = -1;

  Descriptor() = default;
  explicit Descriptor(std::intptr_t number) : number_(number) {}
  ~Descriptor() { close(); }
  Descriptor(Descriptor&& other) noexcept : number_(std::exchange(other.number_, kNone)) {}
  Descriptor& operator=(Descriptor&& other) noexcept {
    std::swap(number_, other.number_);
    return *this;
  }

  bool is_open() const { return number_ != kNone; }
  std::intptr_t get() const { return number_; }
  void close();

 private:
  std::intptr_t number_ = kNone;
};

/// A regular file, read from start to end.
class InputFile {
 public:
  explicit InputFile(std::filesystem::path path);

  Index size() const { return size_; }
  Index remaining() const { return size_ - position_; }
  void skip(Index bytes) { position_ += bytes; }
  /// Fills the span or fails.
  void read(std::span<std::byte> bytes);
  /// Up to `count` bytes from the current position, which stays.
  std::string peek(Index count);

  template <class T>
  T read() {
    T value{};
    read(std::as_writable_bytes(std::span(&value, 1)));
    return value;
  }

 private:
  /// 0 at the end.
  Index read_some(std::span<std::byte> bytes);

  std::filesystem::path path_;
  Descriptor file_;
  Index size_ = 0;
  Index position_ = 0;
};

/// Windows does not let a file be replaced while another program has it open.
struct FileInUse : Error {
  using Error::Error;
};

/// Replaces a file in one step: until commit() succeeds, whatever was there stays whole.
class AtomicFile {
 public:
  explicit AtomicFile(std::filesystem::path path);
  ~AtomicFile();
  AtomicFile(const AtomicFile&) = delete;
  AtomicFile& operator=(const AtomicFile&) = delete;

  void write(std::span<const std::byte> bytes);
  void write(std::string_view text) { write(std::as_bytes(std::span(text))); }
  /// Where it lies until then, for a library that writes by name.
  const std::filesystem::path& temporary() const { return temporary_; }
  void commit();

 private:
  std::filesystem::path path_;
  std::filesystem::path temporary_;
  Descriptor file_;
  bool committed_ = false;
};

/// A descriptor of the C library for reading, which the caller closes. Negative if the file cannot be opened.
int open_for_c_library(const std::filesystem::path& path);

/// A new hidden name, for what is being written.
std::string unfinished_name();
/// Whether a file is what an AtomicFile leaves when its process is killed.
bool is_unfinished_write(const std::filesystem::path& path);

void write_file(const std::filesystem::path& path, std::string_view bytes);
void make_folder(const std::filesystem::path& path);
/// Others see it whole or not at all. A failure is ignored.
void remove_at_once(const std::filesystem::path& folder);

/// These answer false where the standard library would throw.
bool is_file(const std::filesystem::path& path);
bool is_folder(const std::filesystem::path& path);
bool is_same_file(const std::filesystem::path& a, const std::filesystem::path& b);

/// With its dot, in lower case.
std::string extension_of(const std::filesystem::path& path);

/// A folder's entries in name order, without hidden ones.
std::vector<std::filesystem::path> list_folder(const std::filesystem::path& folder);
/// The files in a folder and below it, in name order, without hidden ones.
std::vector<std::filesystem::path> list_tree(const std::filesystem::path& folder);

}  // namespace darkling

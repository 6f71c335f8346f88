// Reading files, replacing them in one step, and listing folders.
#pragma once

#include <filesystem>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "base/numbers.hpp"

namespace darkling {

/// Owns a file descriptor.
class Descriptor {
 public:
  explicit Descriptor(int number) : number_(number) {}
  ~Descriptor();
  Descriptor(const Descriptor&) = delete;
  Descriptor& operator=(const Descriptor&) = delete;

  int get() const { return number_; }

 private:
  int number_;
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
  std::filesystem::path path_;
  Descriptor file_;
  Index size_ = 0;
  Index position_ = 0;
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

/// A new hidden name, for what is being written.
std::string unfinished_name();
/// Whether a file is what an AtomicFile leaves when its process is killed.
bool is_unfinished_write(const std::filesystem::path& path);

void write_file(const std::filesystem::path& path, std::string_view bytes);
void make_folder(const std::filesystem::path& path);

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

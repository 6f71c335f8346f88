// Hugging Face's safetensors: a 64-bit length, that much JSON with each tensor's type, shape and place, then the bytes.
#pragma once

#include <filesystem>
#include <map>
#include <span>
#include <string>
#include <vector>

#include "base/numbers.hpp"
#include "platform/files.hpp"

namespace darkling {

class Safetensors {
 public:
  struct Entry {
    std::string type;
    std::vector<Index> shape;
    Range bytes;  // In the file.
  };

  /// Reads only the header.
  explicit Safetensors(std::filesystem::path path);

  const std::filesystem::path& path() const { return path_; }
  const std::map<std::string, Entry>& entries() const { return entries_; }
  const std::map<std::string, std::string>& metadata() const { return metadata_; }
  /// A tensor of F32, F16 or BF16, all of whose values must be finite.
  std::vector<float> read(const std::string& name) const;
  /// A tensor of I8 or U8.
  template <class Byte>
  std::vector<Byte> read_bytes(const std::string& name) const;

 private:
  const Entry& find(const std::string& name) const;
  template <class Element>
  std::vector<Element> read_elements(const std::string& name) const;

  std::map<std::string, std::string> metadata_;
  std::filesystem::path path_;
  std::map<std::string, Entry> entries_;
};

struct NamedTensor {
  std::string name;
  std::string type;
  std::vector<Index> shape;
  std::span<const std::byte> bytes;
};
void write_safetensors(const std::filesystem::path& path, std::span<const NamedTensor> tensors,
                       const std::map<std::string, std::string>& metadata);

}  // namespace darkling

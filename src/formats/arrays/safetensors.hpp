// A 64-bit length, that much JSON with the type, shape and place of each tensor, and then their bytes.
#pragma once

#include <filesystem>
#include <map>
#include <string>
#include <vector>

#include "base/numbers.hpp"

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
  /// A tensor of F32, F16 or BF16, all of whose values must be finite.
  std::vector<float> read(const std::string& name) const;

 private:
  std::filesystem::path path_;
  std::map<std::string, Entry> entries_;
};

}  // namespace darkling

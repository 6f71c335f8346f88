// The IDX arrays of MNIST and its relatives.
#pragma once

#include <cstdint>
#include <filesystem>
#include <vector>

namespace darkling {

struct IdxArray {
  std::vector<int> shape;
  std::vector<std::uint8_t> bytes;
};

/// Reads an array of unsigned bytes, which may be compressed with gzip.
IdxArray read_idx(const std::filesystem::path& path);

}  // namespace darkling

// Tensors, and NumPy's files.
#pragma once

#include <cstdint>
#include <filesystem>
#include <vector>

#include "darkling/export.hpp"

namespace darkling {

/// Float32 values in row-major order. Networks take and give N x C x H x W.
struct Tensor {
  std::vector<std::int64_t> shape;
  std::vector<float> values;
};

/// Reads a NumPy array of floats, integers or booleans, converted to float32.
DARKLING_API Tensor load_npy(const std::filesystem::path& path);
DARKLING_API void save_npy(const std::filesystem::path& path, const Tensor& tensor);

}  // namespace darkling

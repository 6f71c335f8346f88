// Finds NVIDIA's libraries, of whichever major version of CUDA this machine has.
#pragma once

#include "platform/shared_library.hpp"

namespace darkling::gpu::cuda {

inline constexpr int kOldestCuda = 12;
inline constexpr int kNewestCuda = 13;
/// CUDA 13 and cuDNN 9.11 have dropped the cards before this one.
inline constexpr int kTuring = 75;
// These serve both.
inline constexpr int kCurandVersion = 10;
inline constexpr int kCudnnVersion = 9;
inline constexpr int kNcclVersion = 2;

/// The newest of the versions that can be had: from the system's search path, CUDA_HOME, pip, conda or /usr/local.
SharedLibrary load_toolkit_library(std::string_view name, int oldest, int newest);
inline SharedLibrary load_toolkit_library(std::string_view name, int version) {
  return load_toolkit_library(name, version, version);
}

}  // namespace darkling::gpu::cuda

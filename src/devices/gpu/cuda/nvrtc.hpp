// Compiles our kernels at run time, by NVRTC.
#pragma once

#include <string>

#include "devices/gpu/cuda/toolkit.hpp"

namespace darkling::gpu::cuda {

/// Machine code for sm_`architecture`, or PTX for one that is newer than NVRTC. It needs no GPU, and is cached on disk.
/// A failure shows the compiler's log.
std::string compile(const std::string& source, int architecture, int newest_toolkit = kNewestCuda);

}  // namespace darkling::gpu::cuda

#pragma once

#include <string>

namespace darkling::gpu::cuda {

/// Machine code for sm_`architecture`, or PTX for one that is newer than NVRTC. It needs no GPU, and is cached on disk.
/// A failure shows the compiler's log.
std::string compile(const std::string& source, int architecture);

}  // namespace darkling::gpu::cuda

// What the driver asks of NVIDIA's libraries. Each function throws an Error that says why, if its library is missing
// now or was when Darkling was built. The driver can do without cuDNN and NCCL.
#pragma once

#include "devices/gpu/cuda/context.hpp"

namespace darkling::gpu::cuda {

/// Machine code for sm_`architecture`, or PTX for one that is newer than NVRTC. It needs no GPU, and is cached on disk.
/// A failure shows the compiler's log.
std::string compile(const std::string& source, int architecture, int newest_toolkit = kNewestCuda);

using Multiplier = std::function<void(const Gemm&)>;
/// What NVIDIA advises for its newest GPUs. Without a workspace of ours, cuBLAS would allocate inside graphs.
inline constexpr Index kCublasWorkspaceFloats = Index{8} << 20;
SharedLibrary load_cublas(const Context& context);
Multiplier open_cublas(const Context& context, CUstream stream, Address workspace);

/// Values above 0 and up to 1. It waits for the stream.
void draw_with_curand(const Context& context, CUstream stream, Address to, Index count, std::uint64_t seed);

using Convolver = std::function<std::optional<LibraryKernel>(const ConvolutionTask&)>;
Convolver open_cudnn(const Context& context, CUstream stream, Fallbacks& fallbacks);
/// 91100 for 9.11.
std::size_t cudnn_version();

using Linker = std::function<std::unique_ptr<Communicator>(const Peers&)>;
Linker open_nccl(const Context& context, CUstream stream);

}  // namespace darkling::gpu::cuda

// The libraries that the driver can do without. Each function throws an Error that says why, if its library is missing
// now or was when Darkling was built.
#pragma once

#include "devices/gpu/cuda/context.hpp"

namespace darkling::gpu::cuda {

using Convolver = std::function<std::optional<LibraryKernel>(const ConvolutionTask&)>;
Convolver open_cudnn(const Context& context, CUstream stream, Fallbacks& fallbacks);

using Linker = std::function<std::unique_ptr<Communicator>(const Peers&)>;
Linker open_nccl(const Context& context, CUstream stream);

}  // namespace darkling::gpu::cuda

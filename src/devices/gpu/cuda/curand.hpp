// Uniform random numbers by cuRAND.
#pragma once

#include "devices/gpu/cuda/context.hpp"

namespace darkling::gpu::cuda {

/// Values above 0 and up to 1. It waits for the stream.
void draw_with_curand(const Context& context, CUstream stream, Address to, Index count, std::uint64_t seed);

}  // namespace darkling::gpu::cuda

#pragma once

#include "devices/gpu/command_list.hpp"

namespace darkling::gpu {

/// By the driver's library if it will, else by direct kernels for narrow groups, else by im2col and matrix products.
void write_convolution(CommandList& commands, const ConvolutionTask& task);

}  // namespace darkling::gpu

// The launches for a convolution: by cuDNN, by im2col and GEMM, or by a direct kernel.
#pragma once

#include "devices/gpu/command_list.hpp"

namespace darkling::gpu {

/// All that follows a convolution's sums, in one pass over them, as kernels/convolution.cl declares it.
struct Epilogue {
  int adds_bias = 0;
  Activation first = Activation::linear;
  int adds_residual = 0;
  float alpha = 1;
  float beta = 0;
  Activation second = Activation::linear;

  bool operator==(const Epilogue&) const = default;
};

// The tasks' weights are float32 here, however their tensors are stored. A copy in 16 bits is made once, and
// left in `narrow_weights` for the same convolution's other tasks.
void write_convolution(CommandList& commands, const ConvolutionTask& task, std::optional<Tensor>& narrow_weights,
                       Address bias, const Tensor& residual, const Epilogue& epilogue);
void write_convolution_gradient(CommandList& commands, const ConvolutionTask& task,
                                std::optional<Tensor>& narrow_weights);

}  // namespace darkling::gpu

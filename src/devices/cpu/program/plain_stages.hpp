// Stages for the ops without parameters, and for the tensors that cross to and from the host.
#pragma once

#include "devices/cpu/program/stages.hpp"

namespace darkling::cpu {

/// Where a backward stage sends the gradient of one input. The tensor is absent if that is not wanted.
struct GradientRef {
  TensorRef tensor;
  bool accumulate = false;
};

struct Gradients {
  TensorRef out;
  std::vector<GradientRef> in;
};

Stage plain_forward(const Compilation& compilation, ValueId value);
Stage plain_backward(const Compilation& compilation, ValueId value, const Gradients& gradients);

/// `values` and `sums` are a Constant's parameters and their gradients.
Stage constant_forward(const Compilation& compilation, ValueId value, std::shared_ptr<FloatBuffer> values);
Stage constant_backward(const Node& node, const TensorRef& gradient, float* sums);

/// An op without kernels of its own runs the reference's, on copies in NCHW.
Stage fallback_forward(const Compilation& compilation, ValueId value);
Stage fallback_backward(const Compilation& compilation, ValueId value, const Gradients& gradients);

Stage output_stage(const Compilation& compilation);
Stage output_gradient_stage(int index, const GradientRef& target);

}  // namespace darkling::cpu

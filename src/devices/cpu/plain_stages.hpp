// Stages for the ops without parameters, and for the tensors that cross to and from the host.
#pragma once

#include "devices/cpu/stages.hpp"

namespace darkling::cpu {

/// Where a backward stage sends the delta of one input. The tensor is absent if that is not wanted.
struct DeltaRef {
  TensorRef tensor;
  bool accumulate = false;
};

struct Deltas {
  TensorRef out;
  std::vector<DeltaRef> in;
};

Stage plain_forward(const Compilation& compilation, ValueId value);
Stage plain_backward(const Compilation& compilation, ValueId value, const Deltas& deltas);

/// `values` and `sums` are a Constant's parameters and their deltas.
Stage constant_forward(const Compilation& compilation, ValueId value, std::shared_ptr<FloatBuffer> values);
Stage constant_backward(const Node& node, const TensorRef& delta, float* sums);

/// An op without kernels of its own runs the reference's, on copies in NCHW.
Stage borrowed_forward(const Compilation& compilation, ValueId value);
Stage borrowed_backward(const Compilation& compilation, ValueId value, const Deltas& deltas);

Stage output_stage(const Compilation& compilation);
Stage seed_stage(int index, const DeltaRef& target);
Stage clear_stage(const TensorRef& tensor);

}  // namespace darkling::cpu

// Stages for the ops without parameters, and for the tensors that cross to and from the host.
#pragma once

#include "devices/cpu/ops/elementwise.hpp"
#include "devices/cpu/program/stages.hpp"

namespace darkling::cpu {

/// Where a backward stage sends the gradient of one input. The tensor is absent if that is not wanted.
struct GradientRef {
  TensorRef tensor;
  bool accumulate = false;
};

/// Writes or adds scale·gradient, if it is wanted.
inline void send_gradient(Frame& frame, float scale, const View& gradient, const GradientRef& target) {
  if (const View to = frame[target.tensor]) scale_into(frame, scale, gradient, target.accumulate, to);
}

/// The target, made ready for a stage that can only add to it.
inline View accumulator(Frame& frame, const GradientRef& target) {
  if (!target.accumulate) clear(frame, frame[target.tensor]);
  return frame[target.tensor];
}

struct Gradients {
  TensorRef out;
  std::vector<GradientRef> in;
};

/// One node, as its stages see it.
struct NodeContext {
  const Compilation& compilation;
  ValueId value;
  const Node& node;

  TensorRef in(std::size_t index = 0) const { return compilation.input(node, index); }
  TensorRef out() const { return compilation.value(value); }

  Stage stage(std::function<void(Frame&)> run, ScratchSize scratch = {}) const {
    return {std::string(node.name()), node.layer, compilation.operations({{value}}), scratch, std::move(run)};
  }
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
Stage clear_stage(const TensorRef& tensor);

}  // namespace darkling::cpu

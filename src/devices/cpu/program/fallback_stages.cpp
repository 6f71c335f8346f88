// Stages that fall back on the reference's loops, for the ops that have no kernel here.
#include "base/error.hpp"
#include "devices/cpu/ops/elementwise.hpp"
#include "devices/cpu/program/plain_stages.hpp"
#include "devices/reference/ops.hpp"

namespace darkling::cpu {
namespace {

Index floats_of(const TensorRef& tensor) { return tensor.layout.pixel_count() * tensor.layout.channels; }

/// Hands out NCHW tensors from shared scratch.
struct NchwScratch {
  Frame& frame;
  float* next = frame.shared();

  reference::Tensor zeros_like(const TensorRef& tensor) {
    return {std::exchange(next, std::fill_n(next, floats_of(tensor), 0.0f)), tensor.layout.batch,
            tensor.layout.shape()};
  }

  reference::Tensor copy_of(const TensorRef& tensor) {
    const reference::Tensor planes = zeros_like(tensor);
    to_nchw(frame, frame[tensor], planes.data);
    return planes;
  }
};

struct Fallback {
  Node node;
  ValueId value;
  bool training;
  std::vector<TensorRef> inputs;
  Index input_floats = 0;

  Fallback(const Compilation& compilation, ValueId id)
      : node(compilation.plan.nodes[id]), value(id), training(compilation.trains()) {
    ensure(node.learned_parameters().empty(), "fallback ops have no parameters");
    for (const ValueId input : node.inputs) input_floats += floats_of(inputs.emplace_back(compilation.value(input)));
  }

  Stage stage(Index shared, std::function<void(Frame&)> run) const {
    return {fmt::format("{} (reference)", node.name()), node.layer, 0, {.shared = shared}, std::move(run)};
  }

  reference::Call call(const Frame& frame, NchwScratch& scratch) const {
    reference::Call call = {.out = {nullptr, inputs[0].layout.batch, node.shape},
                            .training = training,
                            .seed = frame.micro_batch.seed_of(value),
                            .progress = frame.micro_batch.progress};
    for (const TensorRef& input : inputs) call.in.push_back(scratch.copy_of(input));
    return call;
  }
};

}  // namespace

Stage fallback_forward(const Compilation& compilation, ValueId value) {
  const Fallback op(compilation, value);
  const TensorRef out = compilation.value(value);
  return op.stage(op.input_floats + floats_of(out), [op, out](Frame& frame) {
    NchwScratch scratch = {frame};
    reference::Call call = op.call(frame, scratch);
    call.out = scratch.zeros_like(out);
    reference::forward(op.node, call);
    from_nchw(frame, call.out.data, frame[out]);
  });
}

Stage fallback_backward(const Compilation& compilation, ValueId value, const Gradients& gradients) {
  const Fallback op(compilation, value);
  return op.stage(2 * op.input_floats + floats_of(gradients.out), [op, gradients](Frame& frame) {
    NchwScratch scratch = {frame};
    reference::Call call = op.call(frame, scratch);
    call.out_gradient = scratch.copy_of(gradients.out);
    for (const TensorRef& input : op.inputs) call.in_gradient.push_back(scratch.zeros_like(input));
    reference::backward(op.node, call);
    for (std::size_t i = 0; i < op.inputs.size(); ++i) {
      const View to = frame[gradients.in[i].tensor];
      if (!to) continue;
      // The input's copy has served, and has room for its gradient channel-last.
      const View gradient = View::packed(call.in[i].data, to.batch, to.shape(), to.channels);
      from_nchw(frame, call.in_gradient[i].data, gradient);
      scale_into(frame, 1, gradient, gradients.in[i].accumulate, to);
    }
  });
}

}  // namespace darkling::cpu

#include "devices/cpu/program/plain_stages.hpp"

#include "devices/cpu/conv/bands.hpp"
#include "devices/cpu/program/moving_ops.hpp"

namespace darkling::cpu {
namespace {

void forward(const Input& op, const Operands& at) {
  const std::span values = op.in(at.frame.input, at.out.batch * op.time_steps);
  if (values.empty()) return clear(at.frame, at.out);
  from_nchw(at.frame, values.data(), at.out);
}

void forward(const Activate& op, const Operands& at) {
  for_each_run(at.frame, at.out, {}, [&](Extent extent, Index first) {
    const Pixels from = at.in().pixels(first);
    const Pixels to = at.out.pixels(first);
    at.out.coding.is_float() ? at.frame.kernels().activate(extent, op.function, from, {}, to)
                             : at.frame.kernels().encode(extent, at.out.coding, from, {}, to);
  });
}

void backward(const Activate& op, const Operands& at, const Target& to) {
  std::vector<float> zeros(at.frame.kernels().padded(at.out.channels));
  const std::vector<float> ones(zeros.size(), 1);
  for_each_run(at.frame, to.view, {}, [&](Extent extent, Index first) {
    const Pixels sums = to.view.pixels(first);
    at.frame.kernels().map_backward(extent, {zeros.data(), ones.data(), zeros.data(), op.function},
                                    {zeros.data(), zeros.data()}, at.in().pixels(first), at.out.pixels(first),
                                    to.accumulate ? sums : Pixels{}, sums);
  });
}

void backward(const MaxPool& op, const Operands& at, const Target& to) {
  // Windows may overlap, so tasks divide images and channels, never rows.
  constexpr int kChannelsPerTask = 128;
  const Index pieces = divide_up(at.out.channels, kChannelsPerTask);
  at.frame.run(at.out.batch * pieces, [&](Index task, Scratch) {
    const int first = static_cast<int>(task % pieces) * kChannelsPerTask;
    const int count = std::min(kChannelsPerTask, at.out.channels - first);
    const auto mine = [&](const View& view) { return view.image(static_cast<int>(task / pieces)).slice(first, count); };
    if (!to.accumulate) at.frame.kernels().axpby({to.view.shape().area(), count}, 0, {}, 0, {}, mine(to.view).pixels());
    at.frame.kernels().max_pool_backward(op.window, mine(at.in()), mine(at.out), mine(to.view));
  });
}

void forward(const AveragePool& op, const Operands& at) {
  const View in = at.in();
  at.frame.run(at.out.lines(), [&](Index line, Scratch) {
    const Index n = line / at.out.height;
    const auto y = static_cast<int>(line % at.out.height);
    for (int x = 0; x < at.out.width; ++x) {
      const Pixels to = {at.out.at(n, y, x)};
      Pixels so_far;
      op.for_each_tap(in.shape(), y, x, [&](int row, int column, float weight) {
        at.frame.kernels().axpby({1, in.channels}, weight, {in.at(n, row, column)}, 1, std::exchange(so_far, to), to);
      });
    }
  });
}

/// Zeroed sums for one image.
ChannelSums sums_in(Scratch scratch, int channels) {
  const auto padded = round_up<Index>(channels, kLine);
  std::fill_n(scratch.floats, 2 * padded, 0.0f);
  return {scratch.floats, scratch.floats + padded};
}

void forward(const GlobalAverage& /*op*/, const Operands& at) {
  const Extent image = {at.in().shape().area(), at.out.channels};
  at.frame.run(at.out.batch, [&](Index n, Scratch scratch) {
    const ChannelSums sums = sums_in(scratch, image.channels);
    at.frame.kernels().sum_moments(image, at.frame.zeros(), at.in().pixels(n * image.pixels), sums);
    at.frame.kernels().axpby({1, image.channels}, 1 / static_cast<float>(image.pixels), {sums.first}, 0, {},
                             at.out.pixels(n));
  });
}

void backward(const GlobalAverage& /*op*/, const Operands& at, const Target& to) {
  send_gradient(at.frame, 1 / static_cast<float>(to.view.shape().area()), at.out.repeated_to(to.view.shape()), to);
}

void forward(const Add& op, const Operands& at) { axpby(at.frame, op.alpha, at.in(0), op.beta, at.in(1), at.out); }

void backward(const Add& op, const Operands& at, const Target& to) {
  send_gradient(at.frame, to.input == 0 ? op.alpha : op.beta, at.out, to);
}

void apply_gate(Frame& frame, const View& from, const View& gate, bool accumulate, const View& to) {
  const View gates = gate.repeated_to(to.shape());
  for_each_run(frame, to, {gates}, [&](Extent extent, Index first) {
    frame.kernels().gate(extent, from.pixels(first), gates.pixels(first), accumulate ? to.pixels(first) : Pixels{},
                         to.pixels(first));
  });
}

/// Sets each image's one cell to the sum of a·b over that image, or adds that.
void sum_products(Frame& frame, const View& a, const View& b, bool accumulate, const View& to) {
  const Extent image = {a.shape().area(), a.channels};
  frame.run(a.batch, [&](Index n, Scratch scratch) {
    const ChannelSums sums = sums_in(scratch, a.channels);
    frame.kernels().sum_gradients(image, {frame.zeros(), frame.zeros(), frame.zeros(), Activation::linear},
                                  a.pixels(n * image.pixels), b.pixels(n * image.pixels), sums, {});
    frame.kernels().axpby({1, a.channels}, 1, {sums.second}, 1, accumulate ? to.pixels(n) : Pixels{}, to.pixels(n));
  });
}

void forward(const Multiply& /*op*/, const Operands& at) { apply_gate(at.frame, at.in(0), at.in(1), false, at.out); }

void backward(const Multiply& /*op*/, const Operands& at, const Target& to) {
  const auto multiply = to.view.shape() == at.out.shape() ? apply_gate : sum_products;
  multiply(at.frame, at.out, at.in(1 - to.input), to.accumulate, to.view);
}

void drop(Dropout op, const Operands& at, const View& from, bool accumulate, const View& to) {
  const std::uint32_t seed = at.frame.micro_batch.seed_of(at.value);
  for_each_run(at.frame, to, {from}, [&](Extent extent, Index first) {
    const Pixels out = to.pixels(first);
    at.frame.kernels().dropout(extent, op, seed, first, from.pixels(first), accumulate ? out : Pixels{}, out);
  });
}

void forward(const Dropout& op, const Operands& at) { drop(op, at, at.in(), false, at.out); }

void backward(const Dropout& op, const Operands& at, const Target& to) { drop(op, at, at.out, to.accumulate, to.view); }

/// The form of an op that runs.
const auto& prepared(const auto& op, const Compilation& /*compilation*/, const Node& /*node*/) { return op; }

RearrangeTable prepared(const Rearrange& op, const Compilation& compilation, const Node& node) {
  return {op, compilation.input(node).layout};
}

/// The cases that an op's own loops do not cover.
bool needs_reference(const Compilation& compilation, const Node& node) {
  if (node.is<Multiply>()) return compilation.input(node, 1).layout.channels != node.shape.channels;
  return node.is<Crop>() && compilation.trains();
}

/// Calls run(operands), with `out` as the node's value or its gradient.
Stage node_stage(const Compilation& compilation, ValueId value, const TensorRef& out, auto run) {
  const Node& node = compilation.plan.nodes[value];
  std::vector<TensorRef> inputs(node.inputs.size());
  std::ranges::transform(node.inputs, inputs.begin(), [&](ValueId input) { return compilation.value(input); });
  const Index summed = node.is_any_of<GlobalAverage, Multiply>() ? round_up<Index>(node.shape.channels, kLine) : 0;
  return {std::string(node.name()),
          node.layer,
          compilation.operations({{value}}),
          {.floats = 2 * summed, .zeros = summed},
          [=, run = std::move(run)](Frame& frame) {
            run(Operands{frame, value, inputs, frame[out]});
          }};
}

template <class T>
Stage forward_stage(const T& op, const Compilation& compilation, ValueId value) {
  if constexpr (requires(Operands at) { forward(op, at); }) {
    if (!needs_reference(compilation, compilation.plan.nodes[value]))
      return node_stage(compilation, value, compilation.value(value), [op](const Operands& at) { forward(op, at); });
  }
  return fallback_forward(compilation, value);
}

Stage forward_stage(const MaxPool& op, const Compilation& compilation, ValueId value) {
  const Shape in = compilation.input(compilation.plan.nodes[value]).layout.shape();
  const Chain chain({max_pool_op(compilation.kernels(), op.window, in)}, in);
  Stage stage = node_stage(compilation, value, compilation.value(value),
                           [chain](const Operands& at) { chain.run(at.frame, at.in(), {}, at.out); });
  stage.scratch = chain.scratch();
  return stage;
}

template <class T>
Stage backward_stage(const T& op, const Compilation& compilation, ValueId value, const Gradients& gradients) {
  if constexpr (requires(Operands at, Target to) { backward(op, at, to); }) {
    const auto run = [op, targets = gradients.in](const Operands& at) {
      for (int i = 0; i < at.count(); ++i) {
        if (const View to = at.frame[targets[i].tensor]) backward(op, at, {i, to, targets[i].accumulate});
      }
    };
    if (!needs_reference(compilation, compilation.plan.nodes[value]))
      return node_stage(compilation, value, gradients.out, run);
  }
  return fallback_backward(compilation, value, gradients);
}

}  // namespace

Stage constant_forward(const Compilation& compilation, ValueId value, std::shared_ptr<FloatBuffer> values) {
  return node_stage(compilation, value, compilation.value(value), [values = std::move(values)](const Operands& at) {
    for (int n = 0; n < at.out.batch; ++n) from_nchw(at.frame, values->data(), at.out.image(n));
  });
}

Stage constant_backward(const Node& node, const TensorRef& gradient, float* sums) {
  const Index size = node.shape.size();
  return {"constant backward", node.layer, 0, {.shared = size}, [gradient, sums, size](Frame& frame) {
            for (int n = 0; n < gradient.layout.batch; ++n) {
              to_nchw(frame, frame[gradient].image(n), frame.shared());
              std::transform(sums, sums + size, frame.shared(), sums, std::plus());
            }
          }};
}

Stage plain_forward(const Compilation& compilation, ValueId value) {
  const Node& node = compilation.plan.nodes[value];
  return std::visit([&](const auto& op) { return forward_stage(prepared(op, compilation, node), compilation, value); },
                    node.op);
}

Stage plain_backward(const Compilation& compilation, ValueId value, const Gradients& gradients) {
  const Node& node = compilation.plan.nodes[value];
  Stage stage = std::visit(
      [&](const auto& op) { return backward_stage(prepared(op, compilation, node), compilation, value, gradients); },
      node.op);
  stage.name += " backward";
  return stage;
}

Stage output_stage(const Compilation& compilation) {
  std::vector<TensorRef> outputs;
  for (const ValueId value : compilation.plan.request.outputs) outputs.push_back(compilation.value(value));
  return {.name = "outputs", .run = [outputs](Frame& frame) {
            for (std::size_t i = 0; i < outputs.size(); ++i) to_nchw(frame, frame[outputs[i]], frame.outputs[i].data());
          }};
}

Stage output_gradient_stage(int index, const GradientRef& target) {
  const View layout = target.tensor.layout;
  return {.name = "output gradient",
          .scratch = {.shared = target.accumulate ? layout.pixel_count() * layout.channels : 0},
          .run = [=](Frame& frame) {
            const View to = frame[target.tensor];
            const View copy = target.accumulate ? View::packed(frame.shared(), to.batch, to.shape(), to.channels) : to;
            from_nchw(frame, frame.output_gradients[index].data(), copy);
            if (target.accumulate) scale_into(frame, 1, copy, true, to);
          }};
}

}  // namespace darkling::cpu

#include "devices/cpu/program/plain_stages.hpp"

#include "devices/cpu/conv/bands.hpp"
#include "devices/cpu/program/moving_stages.hpp"

namespace darkling::cpu {
namespace {

void drop(Frame& frame, Dropout op, ValueId value, const View& from, bool accumulate, const View& to) {
  const std::uint32_t seed = frame.micro_batch.seed_of(value);
  for_each_run(frame, to, {from}, [&](Extent extent, Index first) {
    frame.kernels().dropout(extent, op, seed, first, from.pixels(first), accumulate ? to.pixels(first) : Pixels{},
                            to.pixels(first));
  });
}

using cpu::backward;
using cpu::forward;

// For the ops that have no overload of their own.
Stage forward(const auto& /*op*/, const NodeContext& context) {
  return fallback_forward(context.compilation, context.value);
}
Stage backward(const auto& /*op*/, const NodeContext& context, const Gradients& gradients) {
  return fallback_backward(context.compilation, context.value, gradients);
}

Stage forward(const Input& op, const NodeContext& context) {
  return context.stage([op, out = context.out()](Frame& frame) {
    const std::span values = op.in(frame.input, out.layout.batch * op.time_steps);
    if (values.empty()) return clear(frame, frame[out]);
    from_nchw(frame, values.data(), frame[out]);
  });
}

Stage forward(const Activate& op, const NodeContext& context) {
  return context.stage([op, in = context.in(), out = context.out()](Frame& frame) {
    for_each_run(frame, frame[out], {}, [&](Extent extent, Index first) {
      const Pixels from = frame[in].pixels(first);
      const Pixels to = frame[out].pixels(first);
      out.layout.coding.is_float() ? frame.kernels().activate(extent, op.function, from, {}, to)
                                   : frame.kernels().encode(extent, out.layout.coding, from, {}, to);
    });
  });
}

Stage backward(const Activate& op, const NodeContext& context, const Gradients& gradients) {
  const int channels = context.compilation.kernels().padded(context.node.shape.channels);
  return context.stage([op, in = context.in(), gradients, ones = std::vector<float>(channels, 1),
                        zeros = std::vector<float>(channels)](Frame& frame) mutable {
    const View to = frame[gradients.in[0].tensor];
    for_each_run(frame, to, {}, [&](Extent extent, Index first) {
      frame.kernels().map_backward(extent, {zeros.data(), ones.data(), zeros.data(), op.function},
                                   {zeros.data(), zeros.data()}, frame[in].pixels(first),
                                   frame[gradients.out].pixels(first),
                                   gradients.in[0].accumulate ? to.pixels(first) : Pixels{}, to.pixels(first));
    });
  });
}

Stage forward(const MaxPool& op, const NodeContext& context) {
  const Shape shape = context.in().layout.shape();
  const Chain chain({max_pool_op(context.compilation.kernels(), op.window, shape)}, shape);
  return context.stage(
      [chain, in = context.in(), out = context.out()](Frame& frame) { chain.run(frame, frame[in], {}, frame[out]); },
      chain.scratch());
}

Stage backward(const MaxPool& op, const NodeContext& context, const Gradients& gradients) {
  return context.stage([op, in = context.in(), gradients](Frame& frame) {
    // Windows may overlap, so tasks divide images and channels, never rows.
    constexpr int kChannelsPerTask = 128;
    const View to = frame[gradients.in[0].tensor];
    const Index pieces = divide_up(to.channels, kChannelsPerTask);
    frame.run(to.batch * pieces, [&](Index task, Scratch) {
      const int first = static_cast<int>(task % pieces) * kChannelsPerTask;
      const int count = std::min(kChannelsPerTask, to.channels - first);
      const auto mine = [&](const View& view) {
        return view.image(static_cast<int>(task / pieces)).slice(first, count);
      };
      if (!gradients.in[0].accumulate)
        frame.kernels().axpby({to.shape().area(), count}, 0, {}, 0, {}, mine(to).pixels());
      frame.kernels().max_pool_backward(op.window, mine(frame[in]), mine(frame[gradients.out]), mine(to));
    });
  });
}

Stage forward(const AveragePool& op, const NodeContext& context) {
  return context.stage([op, in = context.in(), out = context.out()](Frame& frame) {
    frame.run(out.layout.lines(), [&](Index line, Scratch) {
      const Index n = line / out.layout.height;
      const auto y = static_cast<int>(line % out.layout.height);
      for (int x = 0; x < out.layout.width; ++x) {
        const Pixels to = {frame[out].at(n, y, x)};
        Pixels so_far;
        op.for_each_tap(in.layout.shape(), y, x, [&](int row, int column, float weight) {
          frame.kernels().axpby({1, out.layout.channels}, weight, {frame[in].at(n, row, column)}, 1,
                                std::exchange(so_far, to), to);
        });
      }
    });
  });
}

Stage forward(const GlobalAverage& /*op*/, const NodeContext& context) {
  const Index padded = context.compilation.kernels().padded(context.node.shape.channels);
  return context.stage(
      [padded, in = context.in(), out = context.out()](Frame& frame) {
        const Extent image = {in.layout.shape().area(), in.layout.channels};
        frame.run(in.layout.batch, [&](Index n, Scratch scratch) {
          std::fill_n(scratch.floats, 2 * padded, 0.0f);
          frame.kernels().sum_moments(image, frame.zeros(), frame[in].pixels(n * image.pixels),
                                      {scratch.floats, scratch.floats + padded});
          frame.kernels().axpby({1, image.channels}, 1 / static_cast<float>(image.pixels), {scratch.floats}, 0, {},
                                frame[out].pixels(n));
        });
      },
      {.floats = 2 * padded, .zeros = padded});
}

Stage backward(const GlobalAverage& /*op*/, const NodeContext& context, const Gradients& gradients) {
  return context.stage([gradients](Frame& frame) {
    const Shape in = gradients.in[0].tensor.layout.shape();
    send_gradient(frame, 1 / static_cast<float>(in.area()), frame[gradients.out].repeated_to(in), gradients.in[0]);
  });
}

Stage forward(const Add& op, const NodeContext& context) {
  return context.stage([op, x = context.in(0), y = context.in(1), out = context.out()](Frame& frame) {
    axpby(frame, op.alpha, frame[x], op.beta, frame[y], frame[out]);
  });
}

Stage backward(const Add& op, const NodeContext& context, const Gradients& gradients) {
  return context.stage([op, gradients](Frame& frame) {
    send_gradient(frame, op.alpha, frame[gradients.out], gradients.in[0]);
    send_gradient(frame, op.beta, frame[gradients.out], gradients.in[1]);
  });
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
  const int padded = frame.kernels().padded(a.channels);
  frame.run(a.batch, [&](Index n, Scratch scratch) {
    const ChannelSums sums = {scratch.floats, scratch.floats + padded};
    std::fill_n(sums.first, 2 * padded, 0.0f);
    frame.kernels().sum_gradients(image, {frame.zeros(), frame.zeros(), frame.zeros(), Activation::linear},
                                  a.pixels(n * image.pixels), b.pixels(n * image.pixels), sums);
    frame.kernels().axpby({1, a.channels}, 1, {sums.second}, 1, accumulate ? to.pixels(n) : Pixels{}, to.pixels(n));
  });
}

Stage forward(const Multiply& /*op*/, const NodeContext& context) {
  if (context.in(1).layout.channels != context.node.shape.channels)
    return fallback_forward(context.compilation, context.value);
  return context.stage([x = context.in(0), gate = context.in(1), out = context.out()](Frame& frame) {
    apply_gate(frame, frame[x], frame[gate], false, frame[out]);
  });
}

Stage backward(const Multiply& /*op*/, const NodeContext& context, const Gradients& gradients) {
  if (context.in(1).layout.channels != context.node.shape.channels)
    return fallback_backward(context.compilation, context.value, gradients);
  const Index padded = context.compilation.kernels().padded(context.node.shape.channels);
  return context.stage(
      [x = context.in(0), gate = context.in(1), gradients](Frame& frame) {
        if (const View to = frame[gradients.in[0].tensor])
          apply_gate(frame, frame[gradients.out], frame[gate], gradients.in[0].accumulate, to);
        if (const View to = frame[gradients.in[1].tensor]) {
          (to.shape() == x.layout.shape() ? apply_gate : sum_products)(frame, frame[gradients.out], frame[x],
                                                                       gradients.in[1].accumulate, to);
        }
      },
      {.floats = 2 * padded, .zeros = padded});
}

Stage forward(const Dropout& op, const NodeContext& context) {
  return context.stage([op, value = context.value, in = context.in(), out = context.out()](Frame& frame) {
    drop(frame, op, value, frame[in], false, frame[out]);
  });
}

Stage backward(const Dropout& op, const NodeContext& context, const Gradients& gradients) {
  return context.stage([op, value = context.value, gradients](Frame& frame) {
    drop(frame, op, value, frame[gradients.out], gradients.in[0].accumulate, frame[gradients.in[0].tensor]);
  });
}

}  // namespace

Stage constant_forward(const Compilation& compilation, ValueId value, std::shared_ptr<FloatBuffer> values) {
  const NodeContext context = {compilation, value, compilation.plan.nodes[value]};
  return context.stage([values = std::move(values), out = context.out()](Frame& frame) {
    for (int n = 0; n < out.layout.batch; ++n) from_nchw(frame, values->data(), frame[out].image(n));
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
  const NodeContext context = {compilation, value, compilation.plan.nodes[value]};
  return std::visit([&](const auto& op) { return forward(op, context); }, context.node.op);
}

Stage plain_backward(const Compilation& compilation, ValueId value, const Gradients& gradients) {
  const NodeContext context = {compilation, value, compilation.plan.nodes[value]};
  Stage stage = std::visit([&](const auto& op) { return backward(op, context, gradients); }, context.node.op);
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

Stage clear_stage(const TensorRef& tensor) {
  return {.name = "clear", .run = [tensor](Frame& frame) { clear(frame, frame[tensor]); }};
}

}  // namespace darkling::cpu

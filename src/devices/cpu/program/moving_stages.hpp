// Stages for the ops that only move values about. They are part of the overloads that plain_stages.cpp visits.
#pragma once

#include "devices/cpu/program/plain_stages.hpp"

namespace darkling::cpu {

/// Sets each cell of `small` to `scale` times the sum of a block of `large`, or adds that.
inline void sum_blocks(Frame& frame, int side, float scale, const View& large, bool accumulate, const View& small) {
  for (int cell = 0; cell < side * side; ++cell) {
    scale_into(frame, scale, large.subgrid(small.shape(), cell / side, cell % side, side, side), accumulate || cell > 0,
               small);
  }
}

inline void repeat_cells(Frame& frame, int side, float scale, const View& small, bool accumulate, const View& large) {
  for (int cell = 0; cell < side * side; ++cell) {
    const View cells = large.subgrid(small.shape(), cell / side, cell % side, side, side);
    scale == 1 && !accumulate ? copy(frame, small, cells) : scale_into(frame, scale, small, accumulate, cells);
  }
}

/// The cells of a ZeroInsert's result that come from its input.
inline View occupied_cells(const ZeroInsert& op, const View& spread, Shape in) {
  return spread.subgrid(in, op.y.before, op.x.before, op.y.stride, op.x.stride);
}

/// For each value of a Rearrange's result, channel-last: where in an image of `in` it comes from, or -1.
inline std::shared_ptr<const std::vector<Index>> source_table(const Rearrange& op, const View& in) {
  const auto table = std::make_shared<std::vector<Index>>(op.shape.size());
  const Index area = in.shape().area();
  for (Index i = 0; i < op.shape.size(); ++i) {
    const Index from = op.source(i);
    (*table)[i % op.shape.area() * op.shape.channels + i / op.shape.area()] =
        from < 0 ? -1 : from % area * in.pixel_stride + from / area;
  }
  return table;
}

/// Calls visit(value of the result, its source) for one image.
void for_each_source(const std::vector<Index>& table, const View& out, const View& in, int n, const auto& visit) {
  const Index* from = table.data();
  float* image = in.at(n, 0, 0);
  for (Index pixel = 0; pixel < out.shape().area(); ++pixel) {
    float* values = out.at(n, 0, pixel);
    for (int c = 0; c < out.channels; ++c, ++from) visit(values[c], *from < 0 ? nullptr : image + *from);
  }
}

inline Stage forward(const Concatenate& /*op*/, const NodeContext& context) {
  std::vector<std::pair<TensorRef, TensorRef>> copies;
  const Plan& plan = context.compilation.plan;
  for (std::size_t i = 0; i < context.node.inputs.size(); ++i) {
    const Region place = plan.place_in(context.value, i);
    if (plan.values[context.node.inputs[i]] != place) copies.emplace_back(context.in(i), context.compilation.at(place));
  }
  return context.stage([copies](Frame& frame) {
    for (const auto& [from, to] : copies) copy(frame, frame[from], frame[to]);
  });
}

inline Stage backward(const Concatenate& /*op*/, const NodeContext& context, const Gradients& gradients) {
  std::vector<int> starts = {0};
  for (const ValueId input : context.node.inputs)
    starts.push_back(starts.back() + context.compilation.plan.nodes[input].shape.channels);
  return context.stage([gradients, starts](Frame& frame) {
    for (std::size_t i = 0; i < gradients.in.size(); ++i)
      send_gradient(frame, 1, frame[gradients.out].slice(starts[i], starts[i + 1] - starts[i]), gradients.in[i]);
  });
}

inline Stage forward(const Upsample& op, const NodeContext& context) {
  return context.stage([op, in = context.in(), out = context.out()](Frame& frame) {
    repeat_cells(frame, op.stride, op.scale, frame[in], false, frame[out]);
  });
}

inline Stage backward(const Upsample& op, const NodeContext& context, const Gradients& gradients) {
  return context.stage([op, gradients](Frame& frame) {
    sum_blocks(frame, op.stride, op.scale, frame[gradients.out], gradients.in[0].accumulate,
               frame[gradients.in[0].tensor]);
  });
}

inline Stage forward(const Downsample& op, const NodeContext& context) {
  return context.stage([op, in = context.in(), out = context.out()](Frame& frame) {
    sum_blocks(frame, op.stride, op.scale, frame[in], false, frame[out]);
  });
}

inline Stage backward(const Downsample& op, const NodeContext& context, const Gradients& gradients) {
  return context.stage([op, gradients](Frame& frame) {
    repeat_cells(frame, op.stride, op.scale, frame[gradients.out], true, accumulator(frame, gradients.in[0]));
  });
}

inline Stage forward(const ZeroInsert& op, const NodeContext& context) {
  return context.stage([op, in = context.in(), out = context.out()](Frame& frame) {
    clear(frame, frame[out]);
    scale_into(frame, 1, frame[in], false, occupied_cells(op, frame[out], in.layout.shape()));
  });
}

inline Stage backward(const ZeroInsert& op, const NodeContext& context, const Gradients& gradients) {
  return context.stage([op, gradients](Frame& frame) {
    const GradientRef& target = gradients.in[0];
    send_gradient(frame, 1, occupied_cells(op, frame[gradients.out], target.tensor.layout.shape()), target);
  });
}

inline Stage forward(const Rearrange& op, const NodeContext& context) {
  return context.stage(
      [table = source_table(op, context.in().layout), in = context.in(), out = context.out()](Frame& frame) {
        frame.run(out.layout.batch, [&](Index n, Scratch) {
          for_each_source(*table, frame[out], frame[in], static_cast<int>(n),
                          [](float& value, const float* source) { value = source != nullptr ? *source : 0; });
        });
      });
}

inline Stage backward(const Rearrange& op, const NodeContext& context, const Gradients& gradients) {
  return context.stage([table = source_table(op, gradients.in[0].tensor.layout), gradients](Frame& frame) {
    const View to = accumulator(frame, gradients.in[0]);
    frame.run(to.batch, [&](Index n, Scratch) {
      for_each_source(*table, frame[gradients.out], to, static_cast<int>(n), [](float gradient, float* source) {
        if (source != nullptr) *source += gradient;
      });
    });
  });
}

inline Stage forward(const TimeStep& op, const NodeContext& context) {
  return context.stage([op, in = context.in(), out = context.out()](Frame& frame) {
    scale_into(frame, 1, frame[in].every(op.steps, op.step), false, frame[out]);
  });
}

inline Stage backward(const TimeStep& op, const NodeContext& context, const Gradients& gradients) {
  return context.stage([op, gradients](Frame& frame) {
    scale_into(frame, 1, frame[gradients.out], true, accumulator(frame, gradients.in[0]).every(op.steps, op.step));
  });
}

inline Stage forward(const Timeline& /*op*/, const NodeContext& context) {
  std::vector<TensorRef> steps(context.node.inputs.size());
  for (std::size_t step = 0; step < steps.size(); ++step) steps[step] = context.in(step);
  return context.stage([steps, out = context.out()](Frame& frame) {
    const auto count = static_cast<int>(steps.size());
    for (int step = 0; step < count; ++step)
      scale_into(frame, 1, frame[steps[step]], false, frame[out].every(count, step));
  });
}

inline Stage backward(const Timeline& /*op*/, const NodeContext& context, const Gradients& gradients) {
  return context.stage([gradients](Frame& frame) {
    const auto count = static_cast<int>(gradients.in.size());
    for (int step = 0; step < count; ++step)
      send_gradient(frame, 1, frame[gradients.out].every(count, step), gradients.in[step]);
  });
}

inline Stage forward(const Crop& op, const NodeContext& context) {
  if (context.compilation.trains()) return fallback_forward(context.compilation, context.value);
  return context.stage([op, in = context.in(), out = context.out(),
                        ones = std::vector<float>(context.node.shape.channels, 1)](Frame& frame) mutable {
    const View centre = frame[in].subgrid(out.layout.shape(), (in.layout.height - op.height) / 2,
                                          (in.layout.width - op.width) / 2, 1, 1);
    for_each_run(frame, frame[out], {centre}, [&](Extent extent, Index first) {
      frame.kernels().axpby(extent, op.to_signed ? 2 : 1, centre.pixels(first), -1,
                            {op.to_signed ? ones.data() : nullptr, 0}, frame[out].pixels(first));
    });
  });
}

}  // namespace darkling::cpu

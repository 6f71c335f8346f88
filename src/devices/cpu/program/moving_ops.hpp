// The ops that only move values about. They are part of the overloads that plain_stages.cpp visits.
#pragma once

#include "devices/cpu/ops/elementwise.hpp"
#include "devices/cpu/program/stages.hpp"

namespace darkling::cpu {

/// One node's tensors during a run. Each op has a forward(), and a backward() that serves one of its inputs.
struct Operands {
  Frame& frame;
  ValueId value;
  std::span<const TensorRef> inputs;
  View out;  // Going backward, its gradient.

  int count() const { return static_cast<int>(inputs.size()); }
  View in(int index = 0) const { return frame[inputs[index]]; }
};

/// Where the gradient of one input goes.
struct Target {
  int input;
  View view;
  bool accumulate;
};

/// Writes or adds scale·gradient.
inline void send_gradient(Frame& frame, float scale, const View& gradient, const Target& to) {
  scale_into(frame, scale, gradient, to.accumulate, to.view);
}

/// The target, made ready for an op that can only add to it.
inline View accumulator(Frame& frame, const Target& to) {
  if (!to.accumulate) clear(frame, to.view);
  return to.view;
}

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

inline View concatenated_part(const Operands& at, int input) {
  int first = 0;
  for (int i = 0; i < input; ++i) first += at.in(i).channels;
  return at.out.slice(first, at.in(input).channels);
}

/// A Rearrange, worked out for the layout of its input, which its gradient shares.
class RearrangeTable {
 public:
  RearrangeTable(const Rearrange& op, const View& in) : sources_(op.shape.size()) {
    const Index area = in.shape().area();
    for (Index i = 0; i < op.shape.size(); ++i) {
      const Index from = op.source(i);
      sources_[i % op.shape.area() * op.shape.channels + i / op.shape.area()] =
          from < 0 ? -1 : from % area * in.pixel_stride + from / area;
    }
  }

  /// Calls visit(value of the result, its source or null).
  void for_each(Frame& frame, const View& out, const View& in, const auto& visit) const {
    frame.run(out.batch, [&](Index n, Scratch) {
      const Index* from = sources_.data();
      float* image = in.at(n, 0, 0);
      for (Index pixel = 0; pixel < out.shape().area(); ++pixel) {
        float* values = out.at(n, 0, pixel);
        for (int c = 0; c < out.channels; ++c, ++from) visit(values[c], *from < 0 ? nullptr : image + *from);
      }
    });
  }

 private:
  std::vector<Index> sources_;  // For each value of the result, channel-last: its place in an image, or -1.
};

inline void forward(const Concatenate& /*op*/, const Operands& at) {
  for (int i = 0; i < at.count(); ++i) {
    if (const View part = concatenated_part(at, i); part.data != at.in(i).data) copy(at.frame, at.in(i), part);
  }
}

inline void backward(const Concatenate& /*op*/, const Operands& at, const Target& to) {
  send_gradient(at.frame, 1, concatenated_part(at, to.input), to);
}

inline void forward(const Upsample& op, const Operands& at) {
  repeat_cells(at.frame, op.stride, op.scale, at.in(), false, at.out);
}

inline void backward(const Upsample& op, const Operands& at, const Target& to) {
  sum_blocks(at.frame, op.stride, op.scale, at.out, to.accumulate, to.view);
}

inline void forward(const Downsample& op, const Operands& at) {
  sum_blocks(at.frame, op.stride, op.scale, at.in(), false, at.out);
}

inline void backward(const Downsample& op, const Operands& at, const Target& to) {
  repeat_cells(at.frame, op.stride, op.scale, at.out, true, accumulator(at.frame, to));
}

inline void forward(const ZeroInsert& op, const Operands& at) {
  clear(at.frame, at.out);
  scale_into(at.frame, 1, at.in(), false, occupied_cells(op, at.out, at.in().shape()));
}

inline void backward(const ZeroInsert& op, const Operands& at, const Target& to) {
  send_gradient(at.frame, 1, occupied_cells(op, at.out, to.view.shape()), to);
}

inline void forward(const RearrangeTable& op, const Operands& at) {
  op.for_each(at.frame, at.out, at.in(),
              [](float& value, const float* source) { value = source != nullptr ? *source : 0; });
}

inline void backward(const RearrangeTable& op, const Operands& at, const Target& to) {
  op.for_each(at.frame, at.out, accumulator(at.frame, to), [](float gradient, float* source) {
    if (source != nullptr) *source += gradient;
  });
}

inline void forward(const TimeStep& op, const Operands& at) {
  scale_into(at.frame, 1, at.in().every(op.steps, op.step), false, at.out);
}

inline void backward(const TimeStep& op, const Operands& at, const Target& to) {
  scale_into(at.frame, 1, at.out, true, accumulator(at.frame, to).every(op.steps, op.step));
}

inline void forward(const Timeline& /*op*/, const Operands& at) {
  for (int step = 0; step < at.count(); ++step)
    scale_into(at.frame, 1, at.in(step), false, at.out.every(at.count(), step));
}

inline void backward(const Timeline& /*op*/, const Operands& at, const Target& to) {
  send_gradient(at.frame, 1, at.out.every(at.count(), to.input), to);
}

/// At inference only.
inline void forward(const Crop& op, const Operands& at) {
  const View in = at.in();
  const View centre = in.subgrid(at.out.shape(), (in.height - op.height) / 2, (in.width - op.width) / 2, 1, 1);
  std::vector<float> ones(in.channels, 1);
  for_each_run(at.frame, at.out, {centre}, [&](Extent extent, Index first) {
    at.frame.kernels().axpby(extent, op.to_signed ? 2 : 1, centre.pixels(first), -1,
                             {op.to_signed ? ones.data() : nullptr, 0}, at.out.pixels(first));
  });
}

}  // namespace darkling::cpu

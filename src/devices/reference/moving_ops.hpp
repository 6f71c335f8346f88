// The ops whose outputs are weighted sums of their inputs. Each lists its terms once, which gives both directions:
// term(input, from, to, weight) means out[to] += weight·in[input][from].
#pragma once

#include <limits>

#include "devices/reference/ops.hpp"

namespace darkling::reference {

template <class Visit>
void for_each_cell(int batch, Shape shape, Visit visit) {
  for (int n = 0; n < batch; ++n) {
    for (int c = 0; c < shape.channels; ++c) {
      for (int y = 0; y < shape.height; ++y) {
        for (int x = 0; x < shape.width; ++x) visit(n, c, y, x);
      }
    }
  }
}

void for_each_term(const MaxPool& op, const Call& call, auto term) {
  const Planes& in = call.in[0];
  for_each_cell(in.batch, call.out.shape, [&](int n, int c, int y, int x) {
    Index best = -1;
    for (int tap = 0; tap < op.window.taps(); ++tap) {
      const int row = op.window.y.source(y, tap / op.window.x.size);
      const int column = op.window.x.source(x, tap % op.window.x.size);
      if (row < 0 || row >= in.shape.height || column < 0 || column >= in.shape.width) continue;
      const Index at = in.index(n, c, row, column);
      if (best < 0 || in.data[at] > in.data[best]) best = at;
    }
    term(0, best, call.out.index(n, c, y, x), 1);
  });
}

void for_each_term(const GlobalAverage& /*op*/, const Call& call, auto term) {
  const Index area = call.in[0].shape.area();
  for (Index i = 0; i < call.in[0].size(); ++i) term(0, i, i / area, 1 / static_cast<float>(area));
}

void for_each_term(const Concatenate& /*op*/, const Call& call, auto term) {
  int first = 0;
  for (int input = 0; input < std::ssize(call.in); ++input) {
    const Planes& in = call.in[input];
    for_each_cell(in.batch, in.shape, [&](int n, int c, int y, int x) {
      term(input, in.index(n, c, y, x), call.out.index(n, first + c, y, x), 1);
    });
    first += in.shape.channels;
  }
}

void for_each_term(const Slice& op, const Call& call, auto term) {
  for_each_cell(call.out.batch, call.out.shape, [&](int n, int c, int y, int x) {
    term(0, call.in[0].index(n, op.first + c, y, x), call.out.index(n, c, y, x), 1);
  });
}

void for_each_term(const Add& op, const Call& call, auto term) {
  const Add::Overlap overlap = Add::overlap(call.in[0].shape, call.in[1].shape);
  const int step = overlap.x_step;
  for_each_cell(call.out.batch, call.out.shape, [&](int n, int c, int y, int x) {
    const Index at = call.out.index(n, c, y, x);
    const bool overlaps = c < overlap.shape.channels && y % step == 0 && x % step == 0 &&
                          y / step < overlap.shape.height && x / step < overlap.shape.width;
    term(0, at, at, overlaps ? op.alpha : 1);
    if (overlaps) term(1, call.in[1].index(n, c, y / step * overlap.y_step, x / step * overlap.y_step), at, op.beta);
  });
}

void for_each_term(const Upsample& op, const Call& call, auto term) {
  for_each_cell(call.out.batch, call.out.shape, [&](int n, int c, int y, int x) {
    term(0, call.in[0].index(n, c, y / op.stride, x / op.stride), call.out.index(n, c, y, x), op.scale);
  });
}

void for_each_term(const Downsample& op, const Call& call, auto term) {
  const Shape covered = {call.out.shape.channels, call.out.shape.height * op.stride, call.out.shape.width * op.stride};
  for_each_cell(call.out.batch, covered, [&](int n, int c, int y, int x) {
    term(0, call.in[0].index(n, c, y, x), call.out.index(n, c, y / op.stride, x / op.stride), op.scale);
  });
}

void for_each_term(const Dropout& op, const Call& call, auto term) {
  const Shape shape = call.out.shape;
  for_each_cell(call.out.batch, shape, [&](int n, int c, int y, int x) {
    const Index element = ((Index{n} * shape.height + y) * shape.width + x) * shape.channels + c;
    const Index at = call.out.index(n, c, y, x);
    term(0, at, at, call.training ? op.factor(call.seed, static_cast<std::uint32_t>(element)) : 1);
  });
}

void for_each_term(const Crop& op, const Call& call, auto term) {
  const Planes& in = call.in[0];
  Random random(call.seed);
  const int top = call.training ? random.between(0, in.shape.height - op.height) : (in.shape.height - op.height) / 2;
  const int left = call.training ? random.between(0, in.shape.width - op.width) : (in.shape.width - op.width) / 2;
  const bool mirror = call.training && op.flip && random.coin();
  for_each_cell(in.batch, call.out.shape, [&](int n, int c, int y, int x) {
    const int column = mirror ? in.shape.width - 1 - left - x : left + x;
    term(0, in.index(n, c, top + y, column), call.out.index(n, c, y, x), op.to_signed ? 2 : 1);
  });
}

template <class T>
concept MovingOp = requires(const T& op, const Call& call, void (*term)(int, Index, Index, float)) {
  for_each_term(op, call, term);
};

/// What an output holds before its terms are added.
float offset_of(const MovingOp auto& /*op*/) { return 0; }
inline float offset_of(const Crop& op) { return op.to_signed ? -1 : 0; }

}  // namespace darkling::reference

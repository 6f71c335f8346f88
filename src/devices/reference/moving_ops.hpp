// The ops whose outputs are weighted sums of their inputs. Each lists its terms once, which gives both directions:
// term(input, from, to, weight) means out[to] += weight·in[input][from].
#pragma once

#include "devices/reference/ops.hpp"
#include "devices/reference/random_ops.hpp"

namespace darkling::reference {

void for_each_term(const MaxPool& op, const Call& call, auto term) {
  const Tensor& in = call.in[0];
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

void for_each_term(const AveragePool& op, const Call& call, auto term) {
  for_each_cell(call.out.batch, call.out.shape, [&](int n, int c, int y, int x) {
    op.for_each_tap(call.in[0].shape, y, x, [&](int row, int column, float weight) {
      term(0, call.in[0].index(n, c, row, column), call.out.index(n, c, y, x), weight);
    });
  });
}

void for_each_term(const GlobalAverage& /*op*/, const Call& call, auto term) {
  const Index area = call.in[0].shape.area();
  for (Index i = 0; i < call.in[0].size(); ++i) term(0, i, i / area, 1 / static_cast<float>(area));
}

void for_each_term(const Concatenate& /*op*/, const Call& call, auto term) {
  int first = 0;
  for (int input = 0; input < std::ssize(call.in); ++input) {
    const Tensor& in = call.in[input];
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
  for (Index i = 0; i < call.out.size(); ++i) {
    term(0, i, i, op.alpha);
    term(1, i, i, op.beta);
  }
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

void for_each_term(const ZeroInsert& op, const Call& call, auto term) {
  for_each_cell(call.out.batch, call.in[0].shape, [&](int n, int c, int y, int x) {
    term(0, call.in[0].index(n, c, y, x),
         call.out.index(n, c, op.y.before + y * op.y.stride, op.x.before + x * op.x.stride), 1);
  });
}

void for_each_term(const Rearrange& op, const Call& call, auto term) {
  for (Index i = 0; i < call.out.size(); ++i) {
    const Index from = op.source(i % op.shape.size());
    if (from >= 0) term(0, i / op.shape.size() * call.in[0].shape.size() + from, i, 1);
  }
}

void for_each_term(const TimeStep& op, const Call& call, auto term) {
  for_each_cell(call.out.batch, call.out.shape, [&](int n, int c, int y, int x) {
    term(0, call.in[0].index(n * op.steps + op.step, c, y, x), call.out.index(n, c, y, x), 1);
  });
}

void for_each_term(const Timeline& /*op*/, const Call& call, auto term) {
  const auto steps = static_cast<int>(call.in.size());
  for_each_cell(call.out.batch, call.out.shape, [&](int n, int c, int y, int x) {
    term(n % steps, call.in[0].index(n / steps, c, y, x), call.out.index(n, c, y, x), 1);
  });
}

template <class T>
concept MovingOp = requires(const T& op, const Call& call, void (*term)(int, Index, Index, float)) {
  for_each_term(op, call, term);
};

}  // namespace darkling::reference

// The ops without gradients.
#pragma once

#include "base/error.hpp"
#include "devices/reference/normalising_ops.hpp"

namespace darkling::reference {

inline void forward(const Elementwise& op, const Call& call) {
  for_each_cell(call.out.batch, call.out.shape, [&](int n, int c, int y, int x) {
    const auto at = [&](const Tensor& in) {
      return in.data[in.index(n, c % in.shape.channels, y % in.shape.height, x % in.shape.width)];
    };
    call.out.data[call.out.index(n, c, y, x)] = op(at(call.in.front()), at(call.in.back()));
  });
}

inline void forward(const Gather& op, const Call& call) {
  for (int n = 0; n < call.out.batch; ++n) {
    std::vector<float> all;
    for (const Tensor& in : call.in) all.insert(all.end(), in.image(n), in.image(n + 1));
    std::ranges::transform(*op.sources, call.out.image(n), [&](Index at) { return all[at]; });
  }
}

inline void forward(const Resample& op, const Call& call) {
  const Tensor& in = call.in[0];
  for_each_cell(call.out.batch, call.out.shape, [&](int n, int c, int y, int x) {
    double sum = 0;
    for (int u = y * op.y.taps; u < (y + 1) * op.y.taps; ++u) {
      for (int v = x * op.x.taps; v < (x + 1) * op.x.taps; ++v)
        sum += op.y.weights[u] * op.x.weights[v] * in.data[in.index(n, c, op.y.sources[u], op.x.sources[v])];
    }
    call.out.data[call.out.index(n, c, y, x)] = static_cast<float>(sum);
  });
}

inline void forward(const LayerNorm& op, const Call& call) {
  const Shape shape = call.out.shape;
  for_each_pixel(call.out, [&](Index at) {
    const auto value = [&](int c) { return double{call.in[0].data[at + c * shape.area()]}; };
    double mean = 0;
    double variance = 0;
    for (int c = 0; c < shape.channels; ++c) mean += value(c) / shape.channels;
    for (int c = 0; c < shape.channels; ++c) variance += square(value(c) - mean) / shape.channels;
    const auto n = static_cast<int>(at / shape.size());
    for (int c = 0; c < shape.channels; ++c)
      call.out.data[at + c * shape.area()] = static_cast<float>(
          (value(c) - mean) / std::sqrt(variance + op.epsilon) * call.in[1].image(n)[c] + call.in[2].image(n)[c]);
  });
}

inline void forward(const MatMul& op, const Call& call) {
  const Tensor& a = call.in[0];
  const Tensor& b = call.in[1];
  for_each_cell(call.out.batch, call.out.shape, [&](int n, int column, int matrix, int row) {
    double sum = 0;
    for (int k = 0; k < a.shape.channels; ++k)
      sum += a.data[a.index(n, k, matrix, row)] *
             b.data[op.transposes_second ? b.index(n, k, matrix, column) : b.index(n, column, matrix, k)];
    call.out.data[call.out.index(n, column, matrix, row)] = static_cast<float>(sum);
  });
}

void backward(const InferenceOp auto& /*op*/, const Call& /*call*/) { ensure(false, "the op has a gradient"); }

}  // namespace darkling::reference

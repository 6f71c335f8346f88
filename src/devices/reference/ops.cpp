#include "devices/reference/ops.hpp"

#include "devices/reference/moving_ops.hpp"
#include "devices/reference/weighted_ops.hpp"

namespace darkling::reference {
namespace {

void forward(const Input& /*op*/, const Call& /*call*/) {}
void backward(const Input& /*op*/, const Call& /*call*/) {}

void forward(const Activate& op, const Call& call) {
  for (Index i = 0; i < call.out.size(); ++i) call.out.data[i] = activate(op.function, call.in[0].data[i]);
}

void backward(const Activate& op, const Call& call) {
  for (Index i = 0; i < call.out.size(); ++i) {
    call.in_delta[0].data[i] += activation_slope(op.function, call.in[0].data[i]) * call.out_delta.data[i];
  }
}

Index gate_index(const Planes& gate, int n, int c, int y, int x) {
  return gate.index(n, c % gate.shape.channels, y % gate.shape.height, x % gate.shape.width);
}

void forward(const Multiply& /*op*/, const Call& call) {
  for_each_cell(call.out.batch, call.out.shape, [&](int n, int c, int y, int x) {
    const Index at = call.out.index(n, c, y, x);
    call.out.data[at] = call.in[0].data[at] * call.in[1].data[gate_index(call.in[1], n, c, y, x)];
  });
}

void backward(const Multiply& /*op*/, const Call& call) {
  for_each_cell(call.out.batch, call.out.shape, [&](int n, int c, int y, int x) {
    const Index at = call.out.index(n, c, y, x);
    const Index gate = gate_index(call.in[1], n, c, y, x);
    call.in_delta[0].data[at] += call.out_delta.data[at] * call.in[1].data[gate];
    call.in_delta[1].data[gate] += call.out_delta.data[at] * call.in[0].data[at];
  });
}

void softmax(const float* in, Index size, float temperature, float* out) {
  const float largest = *std::max_element(in, in + size);
  double sum = 0;
  for (Index i = 0; i < size; ++i) sum += out[i] = std::exp((in[i] - largest) / temperature);
  for (Index i = 0; i < size; ++i) out[i] /= static_cast<float>(sum);
}

void forward(const Softmax& op, const Call& call) {
  const Index run = call.out.shape.size() / op.groups;
  for (Index at = 0; at < call.out.size(); at += run)
    softmax(call.in[0].data + at, run, op.temperature, call.out.data + at);
}

void backward(const Softmax& op, const Call& call) {
  const Index run = call.out.shape.size() / op.groups;
  std::vector<float> p(run);
  for (Index at = 0; at < call.out.size(); at += run) {
    softmax(call.in[0].data + at, run, op.temperature, p.data());
    const float* delta = call.out_delta.data + at;
    float mean = 0;
    for (Index i = 0; i < run; ++i) mean += p[i] * delta[i];
    for (Index i = 0; i < run; ++i) call.in_delta[0].data[at + i] += p[i] * (delta[i] - mean) / op.temperature;
  }
}

template <MovingOp T>
void forward(const T& op, const Call& call) {
  std::fill_n(call.out.data, call.out.size(), offset_of(op));
  for_each_term(op, call, [&](int input, Index from, Index to, float weight) {
    call.out.data[to] += weight * call.in[input].data[from];
  });
}

template <MovingOp T>
void backward(const T& op, const Call& call) {
  for_each_term(op, call, [&](int input, Index from, Index to, float weight) {
    call.in_delta[input].data[from] += weight * call.out_delta.data[to];
  });
}

using reference::backward;
using reference::forward;

}  // namespace

void forward(const Node& node, const Call& call) {
  std::visit([&](const auto& op) { forward(op, call); }, node.op);
}

void backward(const Node& node, const Call& call) {
  std::visit([&](const auto& op) { backward(op, call); }, node.op);
}

}  // namespace darkling::reference

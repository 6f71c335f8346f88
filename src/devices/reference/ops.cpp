#include "devices/reference/ops.hpp"

#include "devices/reference/inference_ops.hpp"
#include "devices/reference/moving_ops.hpp"
#include "devices/reference/normalising_ops.hpp"
#include "devices/reference/weighted_ops.hpp"

namespace darkling::reference {
namespace {

void forward(const Input& op, const Call& call) {
  std::fill_n(call.out.data, call.out.size(), 0.0f);
  std::ranges::copy(op.in(call.given, call.out.batch * op.time_steps), call.out.data);
}
void backward(const Input& /*op*/, const Call& /*call*/) {}

void forward(const Activate& op, const Call& call) {
  for (Index i = 0; i < call.out.size(); ++i) call.out.data[i] = activate(op.function, call.in[0].data[i]);
}

void backward(const Activate& op, const Call& call) {
  for (Index i = 0; i < call.out.size(); ++i) {
    call.in_gradient[0].data[i] += activation_derivative(op.function, call.in[0].data[i]) * call.out_gradient.data[i];
  }
}

Index gate_index(const Tensor& gate, int n, int c, int y, int x) {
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
    call.in_gradient[0].data[at] += call.out_gradient.data[at] * call.in[1].data[gate];
    call.in_gradient[1].data[gate] += call.out_gradient.data[at] * call.in[0].data[at];
  });
}

template <MovingOp T>
void forward(const T& op, const Call& call) {
  std::fill_n(call.out.data, call.out.size(), 0.0f);
  for_each_term(op, call, [&](int input, Index from, Index to, float weight) {
    call.out.data[to] += from == kOne ? weight : weight * call.in[input].data[from];
  });
}

template <MovingOp T>
void backward(const T& op, const Call& call) {
  for_each_term(op, call, [&](int input, Index from, Index to, float weight) {
    if (from != kOne) call.in_gradient[input].data[from] += weight * call.out_gradient.data[to];
  });
}

}  // namespace

void forward(const Node& node, const Call& call) {
  std::visit([&](const auto& op) { forward(op, call); }, node.op);
}

void backward(const Node& node, const Call& call) {
  std::visit([&](const auto& op) { backward(op, call); }, node.op);
}

}  // namespace darkling::reference

// Every op as plain loops over NCHW tensors. Other devices are tested against these, and may fall back on them.
#pragma once

#include <span>
#include <vector>

#include "runtime/backend.hpp"

namespace darkling::reference {

struct Tensor {
  float* data = nullptr;
  int batch = 0;
  Shape shape;

  Index size() const { return batch * shape.size(); }
  float* image(int n) const { return data + n * shape.size(); }
  float* plane(int n, int channel) const { return image(n) + channel * shape.area(); }
  Index index(int n, int channel, int y, int x) const {
    return n * shape.size() + (Index{channel} * shape.height + y) * shape.width + x;
  }
};

void for_each_cell(int batch, Shape shape, auto visit) {
  for (int n = 0; n < batch; ++n) {
    for (int c = 0; c < shape.channels; ++c) {
      for (int y = 0; y < shape.height; ++y) {
        for (int x = 0; x < shape.width; ++x) visit(n, c, y, x);
      }
    }
  }
}

/// In place of an input's index in a term: the constant 1.
inline constexpr Index kOne = -1;

/// One node's tensors. Going backward, an op adds to the gradients of its inputs and parameters, and does not read
/// `out`.
struct Call {
  std::vector<Tensor> in;
  Tensor out;
  std::vector<Tensor> in_gradient = {};
  Tensor out_gradient = {};

  std::span<const ParameterTensor> tensors = {};
  std::span<float> parameters = {};
  std::span<float> parameter_gradients = {};

  bool training = false;
  bool frozen = false;
  std::uint32_t seed = 0;

  float progress = 1;
  std::span<const float> given = {};        // The program's input.
  const MicroBatch* micro_batch = nullptr;  // Batch norm needs it in training.

  float* parameter(ParameterId id) const { return tensors[id].in(parameters).data(); }
  float* parameter_gradient(ParameterId id) const { return tensors[id].in(parameter_gradients).data(); }
};

void forward(const Node& node, const Call& call);
void backward(const Node& node, const Call& call);

}  // namespace darkling::reference

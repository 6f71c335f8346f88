// The launches for batch norm, and for the other sum over channels: a bias's gradient.
#pragma once

#include "devices/gpu/plain_ops.hpp"

namespace darkling::gpu {

/// One batch norm with its activation. Each address has a value for each channel.
struct NormTask {
  Address scale;
  Address shift;
  Address stored_mean;
  Address stored_variance;
  float epsilon;
  Activation activation;
  bool measures;  // Whether it takes the micro-batch's statistics, in place of the stored ones.
  // What the forward pass normalised by.
  Address centre;
  Address gain;
};

void write_norm(const NormTask& task, const NodeContext& at);
void write_norm_gradients(const NormTask& task, const NodeContext& at, Address shift_gradients,
                          Address scale_gradients);
void write_bias_gradients(CommandList& commands, const Tensor& gradient, Address sums);

}  // namespace darkling::gpu

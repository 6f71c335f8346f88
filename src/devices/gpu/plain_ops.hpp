// The launches for the ops that have no parameters.
#pragma once

#include "devices/gpu/command_list.hpp"

namespace darkling::gpu {

/// One node's tensors.
struct NodeContext {
  CommandList& commands;
  ValueId node;
  std::vector<Tensor> in;
  Tensor out;  // Going backward, its gradient.
  /// Where the gradient of each input goes, if it is wanted.
  std::vector<std::optional<Tensor>> targets = {};
};

void write_forward(const Op& op, const NodeContext& context);
void write_backward(const Op& op, const NodeContext& context);

}  // namespace darkling::gpu

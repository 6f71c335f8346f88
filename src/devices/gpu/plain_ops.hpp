// The launches for the ops that have no parameters.
#pragma once

#include "devices/gpu/script.hpp"

namespace darkling::gpu {

/// One node's tensors.
struct Site {
  Script& script;
  ValueId node;
  bool training;
  std::vector<Tensor> in;
  Tensor out;  // Going backward, its delta.
  /// Where the delta of each input goes, if it is wanted.
  std::vector<std::optional<Tensor>> targets = {};
};

void write_forward(const Op& op, const Site& site);
void write_backward(const Op& op, const Site& site);

}  // namespace darkling::gpu

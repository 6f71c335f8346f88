#pragma once

#include "devices/cpu/program/plain_stages.hpp"

namespace darkling::cpu {

/// One node, as its stages see it.
struct NodeContext {
  const Compilation& compilation;
  ValueId value;
  const Node& node;

  TensorRef in(std::size_t index = 0) const { return compilation.input(node, index); }
  TensorRef out() const { return compilation.value(value); }

  Stage stage(std::function<void(Frame&)> run, ScratchSize scratch = {}) const {
    return {std::string(node.name()), node.layer, compilation.operations({{value}}), scratch, std::move(run)};
  }
};

}  // namespace darkling::cpu

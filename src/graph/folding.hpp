#pragma once

#include "graph/graph.hpp"

namespace darkling {

struct FoldedFilters {
  std::vector<float> weights;
  std::vector<float> bias;
};

/// The one convolution that does the work of `op` and then, at inference, of `norm` if there is one.
FoldedFilters fold(const Graph& graph, std::span<const float> parameters, const Convolution& op, const BatchNorm* norm);

}  // namespace darkling

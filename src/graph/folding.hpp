// Batch norm at inference, as a gain and a bias for each channel.
#pragma once

#include <span>
#include <vector>

#include "graph/graph.hpp"

namespace darkling {

struct ChannelAffine {
  std::vector<float> gains;  // Empty if all are 1.
  std::vector<float> biases;
};

/// What `norm` does to its input, to which `bias` is added first if it is not empty.
ChannelAffine fold(const Graph& graph, std::span<const float> parameters, const BatchNorm& norm,
                   std::span<const float> bias = {});

/// What follows the sums of `op`: its bias, and then `norm` if there is one.
ChannelAffine fold(const Graph& graph, std::span<const float> parameters, const Convolution& op, const BatchNorm* norm);

struct FoldedFilters {
  std::vector<float> weights;
  std::vector<float> bias;
};

/// The one convolution that does the work of both.
FoldedFilters fold_filters(const Graph& graph, std::span<const float> parameters, const Convolution& op,
                           const BatchNorm* norm);

}  // namespace darkling

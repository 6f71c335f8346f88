#include "graph/folding.hpp"

#include <algorithm>

namespace darkling {

ChannelAffine fold(const Graph& graph, std::span<const float> parameters, const BatchNorm& norm,
                   std::span<const float> bias) {
  ChannelAffine affine;
  for (Index c = 0; c < graph.parameters()[norm.scale].size; ++c) {
    const auto stored = [&](ParameterId id) { return graph.parameters()[id].in(parameters)[c]; };
    const double gain = stored(norm.scale) * norm.inverse_deviation(stored(norm.variance));
    affine.gains.push_back(static_cast<float>(gain));
    affine.biases.push_back(
        static_cast<float>(stored(norm.shift) + gain * ((bias.empty() ? 0 : bias[c]) - stored(norm.mean))));
  }
  return affine;
}

ChannelAffine fold(const Graph& graph, std::span<const float> parameters, const Convolution& op,
                   const BatchNorm* norm) {
  std::vector<float> bias(op.filters);
  if (op.bias) std::ranges::copy(graph.parameters()[*op.bias].in(parameters), bias.begin());
  return norm != nullptr ? fold(graph, parameters, *norm, bias) : ChannelAffine{{}, bias};
}

FoldedFilters fold_filters(const Graph& graph, std::span<const float> parameters, const Convolution& op,
                           const BatchNorm* norm) {
  const auto [gains, bias] = fold(graph, parameters, op, norm);
  const std::span stored = graph.parameters()[op.weights].in(parameters);
  std::vector<float> weights = op.binary ? op.binarised(stored) : std::vector(stored.begin(), stored.end());
  for (std::size_t i = 0; !gains.empty() && i < weights.size(); ++i)
    weights[i] *= gains[i / (weights.size() / op.filters)];
  return {std::move(weights), bias};
}

}  // namespace darkling

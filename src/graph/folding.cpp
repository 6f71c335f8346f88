#include "graph/folding.hpp"

namespace darkling {

FoldedFilters fold(const Graph& graph, std::span<const float> parameters, const Convolution& op,
                   const BatchNorm* norm) {
  const auto tensor = [&](ParameterId id) { return graph.parameters()[id].in(parameters); };
  const std::span stored = tensor(op.weights);
  FoldedFilters folded = {op.binary ? op.binarised(stored) : std::vector(stored.begin(), stored.end()),
                          std::vector<float>(op.filters)};
  if (op.bias) std::ranges::copy(tensor(*op.bias), folded.bias.begin());
  const std::size_t depth = stored.size() / op.filters;
  for (int f = 0; norm != nullptr && f < op.filters; ++f) {
    const double gain = tensor(norm->scale)[f] * BatchNorm::inverse_deviation(tensor(norm->variance)[f]);
    for (float& weight : std::span(folded.weights).subspan(f * depth, depth))
      weight = static_cast<float>(gain * weight);
    folded.bias[f] = static_cast<float>(gain * (folded.bias[f] - tensor(norm->mean)[f]) + tensor(norm->shift)[f]);
  }
  return folded;
}

}  // namespace darkling

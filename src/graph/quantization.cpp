#include "graph/quantization.hpp"

namespace darkling {
namespace {

/// The largest magnitude of the sum of a tap's weights for channels 2k and 2k + 1.
template <class Weight>
float largest_pair(std::span<const Weight> weights, std::size_t taps) {
  float largest = 0;
  for (std::size_t first = 0; first < weights.size(); first += 2 * taps) {
    for (std::size_t i = first; i < first + taps; ++i)
      largest = std::max(largest, std::abs(static_cast<float>(weights[i] + weights[i + taps])));
  }
  return largest;
}

}  // namespace

std::map<int, ValueId> quantizable_layers(const Graph& graph) {
  constexpr Index kDeepest = std::numeric_limits<std::int32_t>::max() / 255 / QuantizedFilters::kLargest;
  std::vector<int> users(graph.parameters().size());
  std::map<int, ValueId> layers;
  for (ValueId value = 0; value < graph.size(); ++value) {
    if (const auto* op = graph[value].as<Convolution>()) {
      ++users[op->weights];
      layers.emplace(graph[value].layer, value);
    }
  }
  std::erase_if(layers, [&](const auto& layer) {
    const Node& node = graph[layer.second];
    const auto& op = std::get<Convolution>(node.op);
    const Index channels = graph[node.inputs.front()].shape.channels;
    return graph.parameters()[op.weights].storage > ParameterTensor::Storage::connected || op.groups > 1 || op.binary ||
           users[op.weights] > 1 || channels % per_word(Element::uint8) != 0 || channels * op.window.taps() > kDeepest;
  });
  return layers;
}

QuantizedFilters quantize_filters(std::span<const float> weights, int filters, int taps) {
  QuantizedFilters rounded = {.weights = std::vector<std::int8_t>(weights.size()),
                              .scales = std::vector<float>(filters)};
  const std::size_t depth = weights.size() / filters;
  for (int f = 0; f < filters; ++f) {
    const std::span filter = weights.subspan(f * depth, depth);
    // Rounding adds at most 1 to a pair.
    float largest = largest_pair(filter, taps);
    for (const float weight : filter) largest = std::max(largest, std::abs(weight));
    const float scale = rounded.scales[f] = std::max(largest / QuantizedFilters::kLargest, 1e-20f);
    for (std::size_t i = 0; i < depth; ++i)
      rounded.weights[f * depth + i] = static_cast<std::int8_t>(std::lrint(filter[i] / scale));
  }
  return rounded;
}

bool within_limits(std::span<const std::int8_t> weights, int taps) {
  return std::ranges::min(weights) >= -QuantizedFilters::kLargest &&
         largest_pair(weights, taps) <= QuantizedFilters::kLargestPair;
}

std::vector<float> dequantize(const QuantizedFilters& filters) {
  std::vector<float> weights(filters.weights.begin(), filters.weights.end());
  const std::size_t depth = weights.size() / filters.scales.size();
  for (std::size_t f = 0; f < filters.scales.size(); ++f) {
    for (float& weight : std::span(weights).subspan(f * depth, depth)) weight *= filters.scales[f];
  }
  return weights;
}

Graph with_quantization(Graph graph, const Quantization& quantization) {
  const std::map<int, ValueId> convolutions = quantizable_layers(graph);
  for (const auto& [layer, filters] : quantization) graph.quantize(convolutions.at(layer), filters);
  return graph;
}

WeightedGraph with_quantization(const Graph& graph, std::span<const float> parameters,
                                const Quantization& quantization) {
  WeightedGraph quantized = {with_quantization(graph, quantization), {}};
  for (std::size_t i = 0; i < graph.parameters().size(); ++i) {
    const std::span kept = graph.parameters()[i].in(parameters).first(quantized.graph.parameters()[i].size);
    quantized.parameters.insert(quantized.parameters.end(), kept.begin(), kept.end());
  }
  return quantized;
}

std::vector<float> dequantize(const Graph& quantized, std::span<const float> parameters) {
  std::vector<const QuantizedFilters*> filters(quantized.parameters().size());
  for (const Node& node : quantized.nodes()) {
    if (const auto* op = node.as<Convolution>()) filters[op->weights] = op->quantized.get();
  }
  std::vector<float> all;
  const auto append = [&](std::span<const float> values) { all.insert(all.end(), values.begin(), values.end()); };
  for (std::size_t id = 0; id < filters.size(); ++id)
    filters[id] != nullptr ? append(dequantize(*filters[id])) : append(quantized.parameters()[id].in(parameters));
  return all;
}

Quantization quantization_of(const Graph& graph) {
  Quantization quantization;
  for (const Node& node : graph.nodes()) {
    if (const auto* op = node.as<Convolution>(); op != nullptr && op->quantized)
      quantization[node.layer] = op->quantized;
  }
  return quantization;
}

}  // namespace darkling

#include "quantize/calibration.hpp"
#include <numeric>
#include "quantize/histogram.hpp"
#include "runtime/byte_storage.hpp"

namespace darkling {
namespace {

/// Thinner layers gain too little to pay for rounding their input.
bool gains_from_int8(const Graph& graph, const Node& node) {
  constexpr int kFewestChannels = 16;
  constexpr Index kLeastFanIn = 32;
  const int channels = graph[node.inputs.front()].shape.channels;
  return std::min(channels, node.shape.channels) >= kFewestChannels &&
         Index{channels} * node.as<Convolution>()->window.taps() >= kLeastFanIn;
}

/// Values that are joined by routes, pools and upsampling get one label. With one coding, those steps move bytes.
std::vector<ValueId> label_coding_groups(const Graph& graph) {
  std::vector<ValueId> labels(graph.size());
  std::iota(labels.begin(), labels.end(), 0);
  for (ValueId value = 0; value < graph.size(); ++value) {
    if (!commutes_with_quantize(graph[value])) continue;
    for (const ValueId input : graph[value].inputs) std::ranges::replace(labels, ValueId{labels[input]}, value);
  }
  return labels;
}

/// How rounding shifts the channels of one value.
struct ChannelMeans {
  std::vector<double> exact;
  std::vector<double> rounded;

  void add(std::span<const float> planes, Shape shape, const Coding& coding, Index samples) {
    exact.resize(shape.channels);
    rounded.resize(shape.channels);
    const double weight = 1 / static_cast<double>(samples * shape.area());
    constexpr Index kLargePlane = 4096;
    constexpr Index kSparseStride = 7;
    const Index stride = shape.area() > kLargePlane ? kSparseStride : 1;
    for (Index c = 0; c < shape.channels; ++c) {
      const std::span plane = planes.subspan(c * shape.area(), shape.area());
      const double mean = weight * std::reduce(plane.begin(), plane.end(), 0.0);
      double shift = 0;
      for (Index i = 0; i < shape.area(); i += stride) shift += coding.dequantize(coding.quantize(plane[i])) - plane[i];
      exact[c] += mean;
      rounded[c] += mean + shift / static_cast<double>(samples * divide_up(shape.area(), stride));
    }
  }
};

std::vector<float> mean_errors(std::span<const float> weights, const QuantizedFilters& filters,
                               const ChannelMeans& means) {
  const std::size_t taps = weights.size() / filters.scales.size() / means.exact.size();
  std::vector<float> errors;
  std::size_t i = 0;
  for (const float scale : filters.scales) {
    double error = 0;
    for (std::size_t c = 0; c < means.exact.size(); ++c) {
      for (std::size_t tap = 0; tap < taps; ++tap, ++i)
        error += double{scale} * filters.weights[i] * means.rounded[c] - weights[i] * means.exact[c];
    }
    errors.push_back(static_cast<float>(error));
  }
  return errors;
}

/// Takes the errors off a convolution's bias, or adds them to the mean that its batch norm takes off.
void correct_bias(const Graph& graph, ValueId convolution, std::span<const float> errors, std::span<float> parameters) {
  const auto shift = [&](ParameterId id, const auto& operation) {
    const std::span values = graph.parameters()[id].in(parameters);
    std::ranges::transform(values, errors, values.begin(), operation);
  };
  if (const auto bias = graph[convolution].as<Convolution>()->bias) return shift(*bias, std::minus());
  for (ValueId value = convolution; value < graph.size(); ++value) {
    if (const auto* norm = graph[value].as<BatchNorm>(); norm != nullptr && graph[value].inputs.front() == convolution)
      shift(norm->mean, std::plus());
  }
}

}  // namespace

Calibration::Calibration(Backend& backend, const Graph& graph, std::span<const float> parameters,
                         const Samples& samples, const StageReporter& report)
    : graph_(graph), parameters_(parameters) {
  std::vector<ValueId> inputs;
  for (const auto& [layer, value] : quantizable_layers(graph)) {
    if (!gains_from_int8(graph, graph[value])) continue;
    layers_.emplace(layer, Int8Layer{value});
    if (std::ranges::count(inputs, graph[value].inputs.front()) == 0) inputs.push_back(graph[value].inputs.front());
  }
  if (inputs.empty()) return;

  const auto program = backend.compile_inference(graph, parameters, {.outputs = inputs, .precision = Precision::fp32});
  constexpr Index kSamplesForMeans = 32;  // Means settle sooner than tails.
  const Samples fewer = samples.at_most(kSamplesForMeans);
  std::vector<float> sample(graph.input_shape().size());
  Index done = 0;
  const auto observe = [&](const Samples& shown, const auto& note) {
    for (Index n = 0; n < shown.count; ++n) {
      shown.make(n, sample);
      program->run(sample);
      backend.threads().run(std::ssize(inputs),
                            [&](Index i, int /*worker*/) { note(i, program->output(static_cast<int>(i))); });
      report("calibrating", ++done, samples.count + fewer.count);
    }
  };

  std::vector<Histogram> histograms(inputs.size());
  observe(samples, [&](Index i, std::span<const float> values) { histograms[i].add(values); });
  const std::vector<ValueId> groups = label_coding_groups(graph);
  std::map<ValueId, Histogram> by_group;
  for (std::size_t i = 0; i < inputs.size(); ++i) by_group[groups[inputs[i]]].add(histograms[i]);
  std::map<ValueId, Coding> codings;
  for (const auto& [group, histogram] : by_group) codings[group] = histogram.best_coding();

  std::vector<ChannelMeans> means(inputs.size());
  observe(fewer, [&](Index i, std::span<const float> values) {
    means[i].add(values, graph[inputs[i]].shape, codings.at(groups[inputs[i]]), fewer.count);
  });
  for (auto& [number, layer] : layers_) {
    const Node& node = graph[layer.convolution];
    const auto& op = std::get<Convolution>(node.op);
    const std::span weights = graph.parameters()[op.weights].in(parameters);
    QuantizedFilters filters = quantize_filters(weights, op.filters, op.window.taps());
    filters.input = codings.at(groups[node.inputs.front()]);
    layer.mean_errors =
        mean_errors(weights, filters, means[std::ranges::find(inputs, node.inputs.front()) - inputs.begin()]);
    if (!std::isfinite(std::reduce(layer.mean_errors.begin(), layer.mean_errors.end())))
      fail("the input of layer {} is not finite on the calibration data, so the model cannot be quantized", number);
    layer.filters = std::make_shared<QuantizedFilters>(std::move(filters));
  }
}

std::set<int> Calibration::layers() const {
  std::set<int> all;
  for (const auto& [number, layer] : layers_) all.insert(number);
  return all;
}

double Calibration::gain(int layer) const {
  constexpr double kWinogradShare = 1.0 / 3;
  constexpr double kPerValueMoved = 30;
  const ValueId value = layers_.at(layer).convolution;
  const Node& node = graph_[value];
  return graph_.operations(value) * (node.as<Convolution>()->window.taps() == 9 ? kWinogradShare : 1) +
         kPerValueMoved * static_cast<double>(node.shape.size() + graph_[node.inputs.front()].shape.size());
}

WeightedGraph Calibration::assemble(const std::set<int>& layers) const {
  Quantization quantization;
  for (const int layer : layers) quantization[layer] = layers_.at(layer).filters;
  WeightedGraph quantized = with_quantization(graph_, parameters_, quantization);
  for (const int layer : layers)
    correct_bias(quantized.graph, layers_.at(layer).convolution, layers_.at(layer).mean_errors, quantized.parameters);
  return quantized;
}

}  // namespace darkling

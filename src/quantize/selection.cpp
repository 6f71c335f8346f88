#include "quantize/selection.hpp"
#include <algorithm>
#include <numeric>

namespace darkling {
namespace {

constexpr Index kProbeSamples = 8;
// Twice what costs Yolo-Fastest a hundredth of its AP50. It needs no labels, so it guards every model.
constexpr double kLargestOutputError = 0.15;

/// A softmax or a sigmoid hides errors until they change the answer, and boxes in pixels would drown the scores. So
/// these are the values before any decoding: of an ONNX file, its last convolutions and norms.
std::vector<ValueId> probed_values(const Network& network) {
  const Graph& graph = network.graph;
  std::vector<ValueId> outputs = network.output_values();
  if (!network.imported) {
    for (ValueId& value : outputs) {
      if (graph[value].is<Softmax>()) value = graph[value].inputs.front();
    }
    return outputs;
  }
  std::set<ValueId> pending(outputs.begin(), outputs.end());
  std::vector<ValueId> last;
  for (ValueId value = graph.size() - 1; value > Graph::kInput; --value) {
    const Node& node = graph[value];
    if (!pending.contains(value)) continue;
    if (node.is_any_of<Convolution, LayerNorm>()) {
      last.push_back(value);
    } else {
      pending.insert(node.inputs.begin(), node.inputs.end());
    }
  }
  return last.empty() ? outputs : last;
}

/// Compares graphs with the float one on a few samples.
class Probe {
 public:
  Probe(Backend& backend, const Network& network, const WeightedGraph& exact, const Samples& samples)
      : backend_(backend), outputs_(probed_values(network)) {
    for (Index n = 0; n < samples.count; ++n) samples.make(n, inputs_.emplace_back(exact.graph.input_shape().size()));
    run(exact, [&](std::span<const float> values, Shape shape) {
      expected_.emplace_back(values.begin(), values.end());
      // About the mean of each plane, which is mostly its bias.
      const Index run = shape.area() > 1 ? shape.area() : shape.size();
      for (Index first = 0; first < shape.size(); first += run) {
        const std::span plane = values.subspan(first, run);
        const double mean = run > 1 ? std::reduce(plane.begin(), plane.end(), 0.0) / static_cast<double>(run) : 0;
        for (const float value : plane) spread_ += square(value - mean);
      }
    });
  }

  double error(const WeightedGraph& model) const {
    double sum = 0;
    auto expected = expected_.begin();
    run(model, [&](std::span<const float> values, Shape /*shape*/) {
      for (std::size_t i = 0; i < values.size(); ++i) sum += square(double{values[i]} - (*expected)[i]);
      ++expected;
    });
    return sum > 0 ? std::sqrt(sum / spread_) : 0;
  }

 private:
  void run(const WeightedGraph& model, const std::function<void(std::span<const float>, Shape)>& take) const {
    const auto program =
        backend_.compile_inference(model.graph, model.parameters, {.outputs = outputs_, .precision = Precision::fp32});
    for (const std::vector<float>& input : inputs_) {
      program->run(input);
      for (int i = 0; i < std::ssize(outputs_); ++i) take(program->output(i), model.graph[outputs_[i]].shape);
    }
  }

  Backend& backend_;
  std::vector<ValueId> outputs_;
  std::vector<std::vector<float>> inputs_;
  std::vector<std::vector<float>> expected_;
  double spread_ = 0;
};

/// The layers that are most worth having in int8 come first.
std::vector<int> rank_layers(const Calibration& calibration, const Probe& probe, const StageReporter& report) {
  const std::set<int> all = calibration.layers();
  std::map<int, double> harm;
  for (const int layer : all) {
    harm[layer] = square(probe.error(calibration.assemble({layer}))) / calibration.gain(layer);
    report("finding sensitive layers", std::ssize(harm), std::ssize(all));
  }
  std::vector<int> ranked(all.begin(), all.end());
  std::ranges::stable_sort(ranked, {}, [&](int layer) { return harm[layer]; });
  return ranked;
}

}  // namespace

Selection select_layers(Backend& backend, const Network& network, const Calibration& calibration,
                        const Samples& samples, const std::function<bool(const WeightedGraph&)>& is_accurate,
                        const StageReporter& report) {
  const Probe probe(backend, network, calibration.assemble({}), samples.at_most(kProbeSamples));
  Selection best;
  const auto attempt = [&](std::set<int> layers) {
    const WeightedGraph model = calibration.assemble(layers);
    const double error = probe.error(model);
    if (error > kLargestOutputError || (is_accurate && !is_accurate(model))) return false;
    best = {std::move(layers), error};
    return true;
  };
  if (attempt(calibration.layers())) return best;

  const std::vector<int> ranked = rank_layers(calibration, probe, report);
  const auto attempts = static_cast<Index>(std::bit_width(ranked.size()));
  for (Index good = 0, bad = std::ssize(ranked), done = 0; good + 1 < bad;) {
    const Index count = std::midpoint(good, bad);
    (attempt({ranked.begin(), ranked.begin() + count}) ? good : bad) = count;
    report("choosing layers", ++done, attempts);
  }
  return best;
}

}  // namespace darkling

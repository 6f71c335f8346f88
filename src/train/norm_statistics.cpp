#include "train/norm_statistics.hpp"

#include "train/schedule.hpp"

namespace darkling {
namespace {

struct ChannelMoments {
  double count = 0;
  double sum = 0;
  double squares = 0;

  void add(std::span<const float> values) {
    count += static_cast<double>(values.size());
    for (const double value : values) {
      sum += value;
      squares += value * value;
    }
  }
  double mean() const { return sum / count; }
  double variance() const { return std::max(squares / count - square(mean()), 0.0); }
};

/// By value and channel.
std::vector<std::vector<ChannelMoments>> measure_values(Backend& backend, const Graph& graph,
                                                        std::span<const float> parameters,
                                                        const std::vector<ValueId>& values, const Sampler& sampler,
                                                        Index examples, const Random& random) {
  constexpr Index kSamples = 32;
  const auto program = backend.compile_inference(graph, parameters, {.outputs = values, .precision = Precision::fp32});
  std::vector<std::vector<ChannelMoments>> moments(values.size());
  std::vector<float> input(graph.input_shape().size());
  for (Index i = 0; i < kSamples; ++i) {
    sampler.make(i * examples / kSamples, random.fork(i), 0, Canvas(input.data(), graph.input_shape()));
    program->run(input);
    backend.threads().run(std::ssize(values), [&](Index which, int /*worker*/) {
      const Shape shape = graph[values[which]].shape;
      moments[which].resize(shape.channels);
      for (int c = 0; c < shape.channels; ++c)
        moments[which][c].add(program->output(static_cast<int>(which)).subspan(c * shape.area(), shape.area()));
    });
  }
  return moments;
}

}  // namespace

void refit_batch_norms(Backend& backend, const SampleSource& source, bool augment, const Random& random,
                       std::span<float> parameters) {
  const Shape shape = augment ? input_shape_at(source.network, 1, random) : source.network.graph.input_shape();
  const Graph graph = build_network(source.network, Size{shape.width, shape.height}).graph;
  const auto tensor = [&](ParameterId id) { return graph.parameters()[id].in(parameters); };
  std::vector<const BatchNorm*> norms;
  std::vector<ValueId> inputs;
  for (ValueId value = 0; value < graph.size(); ++value) {
    const auto* norm = graph[value].as<BatchNorm>();
    if (norm == nullptr || std::ranges::max(tensor(norm->variance)) == 0) continue;
    norms.push_back(norm);
    inputs.push_back(graph[value].inputs.front());
  }
  const auto moments =
      measure_values(backend, graph, parameters, inputs, *make_sampler(source, augment), source.split.size(), random);
  for (std::size_t i = 0; i < norms.size(); ++i) {
    const BatchNorm& norm = *norms[i];
    for (std::size_t c = 0; const ChannelMoments& seen : moments[i]) {
      const double gain = tensor(norm.scale)[c] * norm.inverse_deviation(tensor(norm.variance)[c]);
      tensor(norm.shift)[c] += static_cast<float>(gain * (seen.mean() - tensor(norm.mean)[c]));
      tensor(norm.scale)[c] = static_cast<float>(gain / norm.inverse_deviation(seen.variance()));
      tensor(norm.mean)[c] = static_cast<float>(seen.mean());
      tensor(norm.variance)[c++] = static_cast<float>(seen.variance());
    }
  }
}

}  // namespace darkling

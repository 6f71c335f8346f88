// describe(): the shapes and costs of a network.
#include "api/internals.hpp"
#include "darkling/inspect.hpp"
#include "formats/darknet/cfg.hpp"

namespace darkling {

NetworkInfo describe(const std::filesystem::path& cfg, const LoadOptions& options) {
  const Network network = build_network(read_cfg(cfg, options.on_message), options.size);
  const Graph& graph = network.graph;
  const Shape input = graph.input_shape();
  NetworkInfo info = {
      .size = {input.width, input.height}, .channels = input.channels, .parameters = graph.parameter_count()};
  for (std::size_t i = 0; i < network.layers.size(); ++i) {
    const Shape shape = graph[network.built[i].output].shape;
    info.layers.push_back(
        {std::string(network.layers[i].type()), network.built[i].summary, {shape.width, shape.height}, shape.channels});
  }
  for (const ParameterTensor& tensor : graph.parameters()) info.layers[tensor.layer].parameters += tensor.size;
  for (ValueId value = 1; value < graph.size(); ++value) {
    info.layers[graph[value].layer].operations += graph.operations(value);
    info.operations += graph.operations(value);
  }
  const Device device = or_default(options.device);
  const std::vector<ValueId> outputs = network.output_values();
  info.inference_bytes = backend_of(device).inference_memory(graph, {1, outputs});
  info.training_bytes =
      backend_of(device).training_memory(graph, {network.recipe.micro_batch_size(), outputs, outputs});
  const Recipe& recipe = network.recipe;
  info.classes = network.classes();
  info.batch = recipe.batch();
  info.subdivisions = recipe.micro_batches();
  info.burn_in = recipe.schedule.burn_in;
  info.steps = recipe.schedule.length;
  info.learning_rate = recipe.schedule.rate;
  info.momentum = recipe.optimiser.momentum;
  info.decay = recipe.optimiser.decay;
  return info;
}

}  // namespace darkling

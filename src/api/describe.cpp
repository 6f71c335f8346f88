// describe(): the shapes and costs of a network.
#include "api/internals.hpp"
#include "darkling/inspect.hpp"
#include "formats/darknet/cfg.hpp"
#include "tasks/imported/metadata.hpp"
#include "tasks/imported/model.hpp"

namespace darkling {

namespace {

std::vector<LayerInfo> layers_of_cfg(const Network& network) {
  const Graph& graph = network.graph;
  std::vector<LayerInfo> layers;
  for (std::size_t i = 0; i < network.layers.size(); ++i) {
    const Shape shape = graph[network.built[i].output].shape;
    layers.push_back(
        {std::string(network.layers[i].type()), network.built[i].summary, {shape.width, shape.height}, shape.channels});
  }
  for (const ParameterTensor& tensor : graph.parameters()) layers[tensor.layer].parameters += tensor.size;
  for (ValueId value = 1; value < graph.size(); ++value)
    layers[graph[value].layer].operations += graph.operations(value);
  return layers;
}

/// Most nodes of an ONNX file leave no trace, so these are the ops that a device is given.
std::vector<LayerInfo> layers_of_graph(const Graph& graph) {
  std::vector<LayerInfo> layers;
  for (ValueId value = graph.size() > 1 ? 1 : 0; value < graph.size(); ++value) {
    const Node& node = graph[value];
    LayerInfo& layer = layers.emplace_back(LayerInfo{std::string(node.name()),
                                                     fmt::format("node {}", node.layer),
                                                     {node.shape.width, node.shape.height},
                                                     node.shape.channels,
                                                     0,
                                                     graph.operations(value)});
    if (const auto* op = node.as<Activate>()) layer.summary += fmt::format(", {}", activation_name(op->function));
    const auto* op = node.as<Convolution>();
    if (op == nullptr) continue;
    layer.summary +=
        fmt::format(", {}x{}/{}{}{}", op->window.x.size, op->window.y.size, op->window.x.stride,
                    op->groups > 1 ? fmt::format(", {} groups", op->groups) : "", op->quantized ? ", int8" : "");
    layer.parameters =
        op->filters + Index{op->filters} * op->window.taps() * graph[node.inputs.front()].shape.channels / op->groups;
  }
  return layers;
}

}  // namespace

NetworkInfo describe(const std::filesystem::path& cfg, const LoadOptions& options) {
  const Network network =
      onnx::reader::is_onnx_file(cfg)
          ? imported::open(onnx::reader::read_file(cfg),
                           {options.size, options.input_shape, [](const QuantizedFilters&, int) { return true; }})
                .network
          : build_network(read_cfg(cfg, options.on_message), options.size);
  const Graph& graph = network.graph;
  const Shape input = graph.input_shape();
  NetworkInfo info = {.size = {input.width, input.height},
                      .channels = input.channels,
                      .layers = network.imported ? layers_of_graph(graph) : layers_of_cfg(network)};
  for (const LayerInfo& layer : info.layers) {
    info.parameters += layer.parameters;
    info.operations += layer.operations;
  }
  const Device device = or_default(options.device);
  const std::vector<ValueId> outputs = network.output_values();
  info.inference_bytes = backend_of(device).inference_memory(graph, {1, outputs});
  info.classes = network.classes();
  if (network.imported) {
    const imported::Family* family = network.imported->adapter->family;
    if (family == nullptr) return info;
    info.family = family->name;
    info.preprocessing = imported::describe(network.preprocessing, input);
    return info;
  }
  info.training_bytes =
      backend_of(device).training_memory(graph, {network.recipe.micro_batch_size(), outputs, outputs});
  const Recipe& recipe = network.recipe;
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

#include "model/network.hpp"

#include "base/error.hpp"

namespace darkling {

std::vector<const OutputLayer*> Network::detection_heads() const {
  std::vector<const OutputLayer*> found;
  for (const OutputLayer& head : heads) {
    if (head.classes > 0) found.push_back(&head);
  }
  return found;
}

bool Network::ends_in_softmax() const {
  if (imported) return imported->scores != Imported::Scores::other;
  const auto* softmax = graph[output_values().front()].as<Softmax>();
  return !is_detector() && softmax != nullptr && softmax->groups == 1;
}

int Network::classes() const {
  if (is_detector()) return detection_heads().back()->classes;
  return static_cast<int>(graph[output_values().front()].shape.size());
}

std::vector<Output> Network::outputs() const {
  std::vector<Output> all;
  if (imported) {
    for (const ValueId value : imported->outputs)
      all.push_back({static_cast<int>(all.size()), value, graph[value].shape, graph.input_shape()});
    return all;
  }
  for (const OutputLayer* head : detection_heads()) {
    for (const HeadTensor& tensor : head->tensors) {
      Shape shape = graph[tensor.reads].shape;
      if (head->as<nn::Grid>() != nullptr) shape = {static_cast<int>(shape.size())};
      all.push_back({tensor.layer, tensor.reads, shape, graph.input_shape(), head, tensor.has_classes});
    }
  }
  if (!all.empty()) return all;
  int last = static_cast<int>(layers.size()) - 1;
  while (last > 0 && layers[last].type() == nn::Cost::kName) --last;
  return {{last, built[last].output, graph[built[last].output].shape, graph.input_shape()}};
}

std::vector<ValueId> Network::output_values() const {
  std::vector<ValueId> values;
  for (const Output& output : outputs()) values.push_back(output.value);
  return values;
}

std::string Network::describe_layer(int layer) const {
  if (imported) return layers[layer].origin.place;
  const int line = layers[layer].origin.line;
  return fmt::format("layer {} ([{}] at {}{})", layer, layers[layer].type(), source,
                     line > 0 ? fmt::format(":{}", line) : "");
}

std::string Network::name_of(const ParameterTensor& tensor) const {
  using enum ParameterTensor::Role;
  const Layer& layer = layers[tensor.layer];
  const std::string own = layer.name.empty() ? fmt::format("layers.{}", tensor.layer) : layer.name;
  if (tensor.role == weights) return own + ".weight";
  if (tensor.role == bias) return (layer.norm_name.empty() ? own : layer.norm_name) + ".bias";
  const std::string norm = layer.norm_name.empty() ? own + ".norm" : layer.norm_name;
  return norm + (tensor.role == scale ? ".weight" : tensor.role == mean ? ".running_mean" : ".running_var");
}

Index Network::samples_in(const Tensor& input) const {
  const Shape shape = graph.input_shape();
  const Index samples = std::ssize(input.values) / shape.size();
  const bool fits = input.shape == std::vector<Index>{samples, shape.channels, shape.height, shape.width} ||
                    input.shape == std::vector<Index>{samples, shape.size()} ||
                    input.shape == std::vector<Index>{shape.channels, shape.height, shape.width};
  return fits && std::ssize(input.values) == samples * shape.size() ? samples : 0;
}

void Network::require_known_outputs() const {
  if (imported && imported->classes == 0)
    fail(
        "{}: does not say how pictures are fed to it, or what its outputs mean, and neither is guessed; say it once "
        "with `darkling import`, or give it tensors with `darkling run`",
        source);
}

void Network::require_cfg(std::string_view job) const {
  if (imported) fail("{}: is an ONNX model, and only a model with a cfg can {}", source, job);
}

void Network::require_picture_input() const {
  require_known_outputs();
  const int channels = graph.input_shape().channels;
  if (channels != 1 && channels != 3 && channels != 4)
    fail("{}: takes {} channels, but pictures have 1, 3 or 4", source, channels);
}

std::vector<std::string> Network::training_obstacles() const {
  using enum Schedule::Policy;
  std::vector<std::string> obstacles = unsupported_in_training;
  const auto add = [&](std::string_view field, const std::string& complaint) {
    obstacles.push_back(origin.locate(field) + " " + complaint);
  };
  const Schedule& schedule = recipe.schedule;
  if (recipe.subdivisions > recipe.sequences)
    add("subdivisions", fmt::format("must not exceed batch={}", recipe.sequences));
  if (recipe.sequential_subdivisions.value_or(recipe.subdivisions) < recipe.micro_batches())
    add("sequential_subdivisions", "is not supported in training");
  if (recipe.contrastive && (recipe.time_steps > 1 || recipe.micro_batch_size() % 2 != 0))
    add("contrastive", "shows each picture twice, so it needs time_steps=1 and an even batch/subdivisions");
  if (preprocessing.tiling.scale > 0 && !windows) add("tile_scale", "can be trained only with an anchor-free head");
  if (schedule.policy == steps && (schedule.steps.empty() || schedule.scales.size() < schedule.steps.size()))
    add("policy", fmt::format("has {} steps and {} scales; it needs steps, and a scale for each", schedule.steps.size(),
                              schedule.scales.size()));
  if (schedule.length == 0 && (schedule.policy == poly || (schedule.policy == sgdr && !schedule.cycle)))
    add("policy", "needs max_batches above 0");

  if (heads.empty())
    obstacles.push_back(
        fmt::format("{}: has no loss to train with; end it in [softmax], [cost], [boxes] or [yolo]", source));
  for (const OutputLayer& head : heads) {
    const Index size = graph[head.tensors.front().reads].shape.size();
    if (head.classes > 0 || head.as<nn::Contrastive>() != nullptr || (!is_detector() && size == classes())) continue;
    obstacles.push_back(fmt::format("{} is a loss on {} values, but all losses must fit the truth of the last",
                                    describe_layer(head.layer), size));
  }
  return obstacles;
}

bool Network::has_classes() const {
  if (imported) return imported->classes > 0;
  const Node& output = graph[output_values().front()];
  return is_detector() || (output.shape.area() == 1 && output.as<Rearrange>() == nullptr);
}

}  // namespace darkling

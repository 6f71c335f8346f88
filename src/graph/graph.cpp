#include "graph/graph.hpp"

#include "base/machine.hpp"

namespace darkling {

std::string_view Node::name() const {
  if (const auto* activate = as<Activate>()) return activation_name(activate->function);
  return std::visit([](const auto& any) { return any.kName; }, op);
}

std::vector<ParameterId> Node::learned_parameters() const {
  if (const auto* convolution = as<Convolution>()) {
    if (convolution->bias) return {convolution->weights, *convolution->bias};
    return {convolution->weights};
  }
  if (const auto* norm = as<BatchNorm>()) return {norm->shift, norm->scale};
  return {};
}

Graph::Graph(Shape input) { add(Input{input}, {}, -1); }

ValueId Graph::add(const Op& op, std::vector<ValueId> inputs, int layer) {
  std::vector<Shape> shapes(inputs.size());
  std::ranges::transform(inputs, shapes.begin(), [&](ValueId input) { return nodes_[input].shape; });
  const Shape shape = std::visit([&](const auto& any) { return any.output_shape(shapes); }, op);
  nodes_.push_back({op, std::move(inputs), shape, layer});
  return size() - 1;
}

ParameterId Graph::add_parameter(ParameterTensor::Role role, int layer, Index size, int rows) {
  parameters_.push_back({role, layer, parameter_count(), size, rows});
  return static_cast<ParameterId>(parameters_.size()) - 1;
}

double Graph::operations(ValueId value) const {
  const Node& node = nodes_[value];
  const auto outputs = static_cast<double>(node.shape.size());
  if (const auto* convolution = node.as<Convolution>()) {
    return 2 * static_cast<double>(parameters_[convolution->weights].size) * static_cast<double>(node.shape.area());
  }
  if (const auto* pool = node.as<MaxPool>()) return pool->window.taps() * outputs;
  return node.as<Add>() != nullptr ? outputs : 0;
}

std::vector<float> initial_parameters(const Graph& graph, const Random& random) {
  require_memory(graph.parameter_count() * Index{sizeof(float)}, "holding the weights", "use a smaller network");
  std::vector<float> all(graph.parameter_count());
  for (const ParameterTensor& tensor : graph.parameters()) {
    const std::span values = tensor.in(std::span(all));
    if (tensor.role == ParameterTensor::Role::scale) std::ranges::fill(values, 1.0f);
    if (tensor.role != ParameterTensor::Role::weights) continue;
    Random stream = random.fork(tensor.offset);
    const float limit = std::sqrt(2.0f * static_cast<float>(tensor.rows) / static_cast<float>(tensor.size));
    for (float& value : values) value = stream.uniform(-limit, limit);
  }
  return all;
}

}  // namespace darkling

#include "graph/graph.hpp"

#include <cmath>
#include <utility>

#include "platform/machine.hpp"

namespace darkling {

// As in XNOR-Net.
std::vector<float> Convolution::binarised(std::span<const float> stored) const {
  std::vector<float> used(stored.begin(), stored.end());
  const std::size_t depth = used.size() / filters;
  for (int f = 0; f < filters; ++f) {
    const std::span filter = std::span(used).subspan(f * depth, depth);
    double sum = 0;
    for (const float weight : filter) sum += std::abs(weight);
    const auto magnitude = static_cast<float>(sum / static_cast<double>(depth));
    for (float& weight : filter) weight = weight > 0 ? magnitude : -magnitude;
  }
  return used;
}

std::vector<Range> Softmax::runs(Index size) const {
  if (tree) return tree->groups();
  std::vector<Range> equal(groups);
  for (int group = 0; group < groups; ++group) equal[group] = Range{0, size}.part(group, groups);
  return equal;
}

std::string_view Node::name() const {
  if (const auto* activate = as<Activate>())
    return coding.is_float() ? activation_name(activate->function) : "to bytes";
  return std::visit([](const auto& any) { return any.kName; }, op);
}

std::vector<ParameterId> Node::learned_parameters() const {
  if (const auto* convolution = as<Convolution>()) {
    if (convolution->bias) return {convolution->weights, *convolution->bias};
    return {convolution->weights};
  }
  if (const auto* norm = as<BatchNorm>()) return {norm->shift, norm->scale};
  if (const auto* constant = as<Constant>()) return {constant->values};
  return {};
}

Graph::Graph(Shape input) : given_size_(input.size()) { add(Input{input}, {}, -1); }

ValueId Graph::add(const Op& op, std::vector<ValueId> inputs, int layer, const Coding& coding) {
  Node node = {op, std::move(inputs), {}, layer, 1, coding};
  node.shape = infer_shape(node);
  if (const auto* input = node.as<Input>()) node.time_steps = input->time_steps;
  if (!node.is_any_of<Input, Constant, Timeline>()) node.time_steps = nodes_[node.inputs.front()].time_steps;
  if (const auto* step = node.as<TimeStep>()) node.time_steps = step->steps;
  nodes_.push_back(std::move(node));
  return size() - 1;
}

ValueId Graph::add_state(Shape shape, int time_steps, int layer) {
  return add(Input{shape, std::exchange(given_size_, given_size_ + shape.size()), time_steps}, {}, layer);
}

ParameterId Graph::add_parameter(ParameterTensor tensor) {
  tensor.offset = parameter_count();
  parameters_.push_back(tensor);
  return static_cast<ParameterId>(parameters_.size()) - 1;
}

void Graph::quantize(ValueId convolution, std::shared_ptr<const QuantizedFilters> filters) {
  auto& op = std::get<Convolution>(nodes_[convolution].op);
  op.quantized = std::move(filters);
  const Index freed = std::exchange(parameters_[op.weights].size, 0);
  for (ParameterTensor& later : std::span(parameters_).subspan(op.weights + 1)) later.offset -= freed;
}

Graph Graph::without_nodes() const {
  Graph bare(input_shape());
  bare.parameters_ = parameters_;
  return bare;
}

double Graph::operations(ValueId value) const {
  const Node& node = nodes_[value];
  const auto outputs = static_cast<double>(node.shape.size());
  if (const auto* convolution = node.as<Convolution>()) {
    const int channels = nodes_[node.inputs.front()].shape.channels / convolution->groups;
    return 2 * outputs * convolution->window.taps() * channels;
  }
  if (node.is<MatMul>()) return 2 * outputs * nodes_[node.inputs.front()].shape.channels;
  if (const auto* pool = node.as<MaxPool>()) return pool->window.taps() * outputs;
  if (const auto* pool = node.as<AveragePool>()) return pool->window.taps() * outputs;
  return node.is<Add>() ? outputs : 0;
}

std::vector<int> count_readers(std::span<const Node> nodes, std::span<const ValueId> outputs) {
  std::vector<int> readers(nodes.size());
  for (const ValueId value : outputs) ++readers[value];
  for (auto value = std::ssize(readers) - 1; value >= 0; --value) {
    for (const ValueId input : nodes[value].inputs) readers[input] += readers[value] > 0 ? 1 : 0;
  }
  return readers;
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
    const auto [low, high] = tensor.initial_range.value_or(std::pair(-limit, limit));
    for (float& value : values) value = stream.uniform(low, high);
  }
  return all;
}

std::vector<float> untrained_parameters(const Graph& graph) {
  std::vector<float> all = initial_parameters(graph, Random(0));
  for (const ParameterTensor& tensor : graph.parameters()) {
    if (tensor.role == ParameterTensor::Role::variance) std::ranges::fill(tensor.in(std::span(all)), 1.0f);
  }
  return all;
}

}  // namespace darkling

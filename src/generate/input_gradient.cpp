#include "generate/input_gradient.hpp"

#include <algorithm>

#include "base/error.hpp"
#include "graph/folding.hpp"

namespace darkling {

InputGradient::InputGradient(Backend& backend, const Network& network, std::span<const float> parameters, int layer,
                             Shape largest)
    : model_(network), parameters_(parameters), constant_size_(largest.size()), shape_(largest) {
  const auto fixes_size = [](const Layer& one) {
    constexpr auto kTypes =
        std::to_array<std::string_view>({"connected", "local", "rnn", "gru", "lstm", "crnn", "conv_lstm"});
    return std::ranges::find(kTypes, one.type()) != kTypes.end();
  };
  const auto usable = std::ranges::find_if(network.layers, fixes_size) - network.layers.begin();
  if (usable == 0)
    fail("{}: starts with a [{}], but a network that takes pictures of any size is needed", network.source,
         network.layers[0].type());
  if (layer < 0 || layer >= usable)
    fail("{}: layer {} was asked for, but only layers 0 to {} take pictures of any size", network.source, layer,
         usable - 1);
  model_.layers.resize(layer + 1);
  const Probe probe = make_probe(largest);
  program_ = backend.compile_training(probe.graph, probe.parameters, probe.request);
}

InputGradient::Probe InputGradient::make_probe(Shape shape) const {
  using enum ParameterTensor::Role;
  ModelSpec model = model_;
  if (auto* crop = std::get_if<nn::Crop>(&model.layers.front().op)) {
    crop->op.width = shape.width;
    crop->op.height = shape.height;
  }
  const Network network = build_network(model, Size{shape.width, shape.height});
  const Graph& source = network.graph;
  Probe probe = {Graph(shape), {}, {parameters_.begin(), parameters_.begin() + source.parameter_count()}};
  Graph& graph = probe.graph;
  for (const ParameterTensor& tensor : source.parameters()) graph.add_parameter(tensor);
  const auto declare = [&](ParameterTensor::Role role, const std::vector<float>& values) {
    probe.parameters.insert(probe.parameters.end(), values.begin(), values.end());
    return graph.add_parameter({.role = role, .size = std::ssize(values), .rows = static_cast<int>(values.size())});
  };

  // What training would do differently becomes a fixed gain and bias for each channel.
  std::vector<std::optional<Convolution>> stand_ins(source.size());
  for (ValueId value = 0; value < source.size(); ++value) {
    const Node& node = source[value];
    if (!node.is_any_of<BatchNorm, Crop, Dropout, DropBlock>()) continue;
    const int channels = node.shape.channels;
    const auto* crop = node.as<Crop>();
    ChannelAffine affine = {std::vector<float>(channels, 1), std::vector<float>(channels, 0)};
    if (const auto* norm = node.as<BatchNorm>()) affine = fold(source, parameters_, *norm);
    if (crop != nullptr && crop->to_signed)
      affine = {std::vector<float>(channels, 2), std::vector<float>(channels, -1)};
    const auto& [gains, biases] = affine;
    stand_ins[value] = Convolution{{}, channels, channels, declare(weights, gains), declare(bias, biases)};
    if (crop == nullptr) continue;
    const Shape in = source[node.inputs.front()].shape;
    const auto centred = [](int cells, int kept) {
      return WindowAxis{.before = -((cells - kept) / 2), .after = (cells - kept) / 2 - (cells - kept)};
    };
    stand_ins[value]->window = {centred(in.height, crop->height), centred(in.width, crop->width)};
  }

  const ValueId zeros = graph.add(Constant{shape, declare(bias, std::vector<float>(constant_size_))}, {}, 0);
  const ValueId shift = graph.add(Add{}, {Graph::kInput, zeros}, 0);
  for (ValueId value = 1; value < source.size(); ++value) {
    std::vector<ValueId> inputs = source[value].inputs;
    for (ValueId& input : inputs) input += shift;
    graph.add(stand_ins[value] ? Op(*stand_ins[value]) : source[value].op, inputs, source[value].layer);
  }
  const ValueId output = network.built.back().output + shift;
  probe.request = {1, {output}, {output}};
  return probe;
}

std::vector<float> InputGradient::compute(std::span<const float> picture, Shape shape, const Objective& objective) {
  if (std::exchange(shape_, shape) != shape) {
    const Probe probe = make_probe(shape);
    program_->recompile(probe.graph, probe.request);
  }
  program_->forward(picture, {});
  objective(program_->output(0), program_->output_gradient(0));
  program_->backward();
  const std::vector<float> gradients = program_->read(OptimiserState::gradients);
  program_->discard();
  const auto first = gradients.end() - constant_size_;
  return {first, first + shape.size()};
}

}  // namespace darkling

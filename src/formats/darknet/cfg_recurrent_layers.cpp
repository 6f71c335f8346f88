// The recurrent sections, unrolled over the time steps of a micro-batch. All steps share one set of parameters.
#include <functional>
#include <map>
#include <numeric>

#include "formats/darknet/cfg_operators.hpp"

namespace darkling {
namespace {

/// Builds one recurrent layer, whose operators are all connected or all convolutional.
class Cell {
 public:
  Cell(NetworkBuilder& builder, std::optional<ConvolutionSettings> convolution)
      : builder_(builder),
        convolution_(convolution),
        normalises_(builder.section.flag("batch_normalize")),
        input_(builder.shape(builder.input())) {
    if (convolution && convolution->window.output_shape(input_, input_.channels) != input_) {
      builder.section.reject("", "must keep the width and height of its {} input; use stride=1, an odd size and pad=1",
                             input_.text());
    }
  }

  Shape input() const { return input_; }
  Shape shape_with(int channels) const {
    return convolution_ ? Shape{channels, input_.height, input_.width} : Shape{channels, 1, 1};
  }

  Operator declare(Shape from, int channels, Activation activation) const {
    Operator op = convolution_ ? declare_convolution(builder_, *convolution_, from.channels, channels)
                               : declare_connected(builder_, from, channels, normalises_);
    op.activation = activation;
    return op;
  }

  /// An operator for each letter, in order.
  std::map<char, Operator> declare_gates(std::string_view letters, Shape from, int channels,
                                         Activation activation) const {
    std::map<char, Operator> gates;
    for (const char letter : letters) gates.emplace(letter, declare(from, channels, activation));
    return gates;
  }

  ValueId state(int channels) const {
    return builder_.network.graph.add_state(shape_with(channels), steps(), builder_.index());
  }
  void carry(ValueId next) const { builder_.network.graph.carry(next); }

  /// Calls step() for each moment, and joins what it returns.
  ValueId unroll(const std::function<ValueId()>& step) {
    std::vector<ValueId> outputs;
    for (now_ = 0; now_ < steps(); ++now_) outputs.push_back(step());
    return steps() == 1 ? outputs.front() : builder_.add(Timeline{}, outputs);
  }

  ValueId now(ValueId sequence) const {
    return steps() == 1 ? sequence : builder_.add(TimeStep{now_, steps()}, {sequence});
  }

  /// An operator on this moment's input. All moments are weighed in one product, but normalised each on its own.
  ValueId on_input(const Operator& op) {
    if (now_ == 0) weighed_[op.convolution.weights] = weigh(builder_, op, builder_.input());
    return finish(builder_, op, now(weighed_.at(op.convolution.weights)));
  }

  ValueId on(const Operator& op, ValueId value) const { return apply_operator(builder_, op, value); }
  ValueId sum(ValueId a, ValueId b) const { return builder_.add(Add{}, {a, b}); }
  ValueId product(ValueId a, ValueId b) const { return builder_.add(Multiply{}, {a, b}); }
  ValueId gate(ValueId value) const { return builder_.activate(value, Activation::logistic); }

 private:
  int steps() const { return builder_.context.time_steps; }

  NetworkBuilder& builder_;
  std::optional<ConvolutionSettings> convolution_;
  bool normalises_;
  Shape input_;
  int now_ = 0;
  std::map<ParameterId, ValueId> weighed_;
};

/// Notes how the original Darknet orders the layer's operators, which all have the same count of tensors.
void note_original_order(NetworkBuilder& builder, ParameterId first, std::initializer_list<int> operators) {
  const auto each = static_cast<int>((builder.network.graph.parameters().size() - first) / operators.size());
  for (const int index : operators) {
    for (int tensor = 0; tensor < each; ++tensor)
      builder.layer().original_order.push_back(first + index * each + tensor);
  }
}

ValueId add_elman(NetworkBuilder& builder, Cell cell, int hidden, int outputs, std::optional<Activation> own_feedback) {
  const Activation activation = builder.read_activation("activation", "logistic");
  const bool shortcut = builder.section.flag("shortcut");
  const Operator in = cell.declare(cell.input(), hidden, activation);
  const Operator self = cell.declare(cell.shape_with(hidden), hidden, own_feedback.value_or(activation));
  const Operator out = cell.declare(cell.shape_with(hidden), outputs, activation);
  builder.layer().summary = fmt::format("{} hidden, {}", hidden, activation_name(activation));
  ValueId h = cell.state(hidden);
  const ValueId result = cell.unroll([&] {
    const ValueId from_input = cell.on_input(in);
    const ValueId next = cell.sum(from_input, cell.on(self, h));
    h = shortcut ? cell.sum(next, h) : next;
    return cell.on(out, h);
  });
  cell.carry(h);
  return result;
}

struct LstmSettings {
  int outputs;
  Activation operators = Activation::linear;
  Activation squash = Activation::tanh;
  bool peephole = false;
  bool bottleneck = false;
  bool shortcut = false;
  float cell_limit = 0;
};

ValueId add_lstm(NetworkBuilder& builder, Cell cell, const LstmSettings& lstm) {
  const Shape own = cell.shape_with(lstm.outputs);
  const auto declare = [&](std::string_view letters, Shape from) {
    return cell.declare_gates(letters, from, lstm.outputs, lstm.operators);
  };
  const auto on_cell = declare(lstm.peephole ? "fio" : "", own);
  const auto on_state = lstm.bottleneck ? declare("f", cell.shape_with(2 * lstm.outputs)) : declare("figo", own);
  const auto on_input = declare("figo", cell.input());
  const auto scaled = [&](ValueId value, float factor) { return builder.add(Upsample{1, factor}, {value}); };

  ValueId h = cell.state(lstm.outputs);
  ValueId c = cell.state(lstm.outputs);
  const ValueId result = cell.unroll([&] {
    std::optional<ValueId> neck;
    if (lstm.bottleneck) {
      neck = builder.activate(cell.on(on_state.at('f'), builder.add(Concatenate{}, {h, cell.now(builder.input())})),
                              lstm.squash);
    }
    const auto drive = [&](char name) {
      ValueId value = neck ? cell.on(on_input.at(name), *neck) : cell.on_input(on_input.at(name));
      if (!neck) value = cell.sum(value, cell.on(on_state.at(name), h));
      return on_cell.contains(name) ? cell.sum(value, cell.on(on_cell.at(name), c)) : value;
    };
    const ValueId kept = cell.product(c, cell.gate(drive('f')));
    const ValueId admitted = cell.gate(drive('i'));
    c = cell.sum(kept, cell.product(admitted, builder.activate(drive('g'), lstm.squash)));
    const ValueId shown = cell.gate(drive('o'));
    h = cell.product(shown, builder.activate(c, lstm.squash));
    if (lstm.cell_limit > 0)
      c = scaled(builder.activate(scaled(c, 1 / lstm.cell_limit), Activation::hardtan), lstm.cell_limit);
    return neck && lstm.shortcut ? cell.sum(h, builder.add(Slice{0, lstm.outputs / 2}, {*neck})) : h;
  });
  cell.carry(h);
  cell.carry(c);
  return result;
}

}  // namespace

ValueId read_rnn(NetworkBuilder& builder) {
  Section& section = builder.section;
  const int outputs = section.integer("output", 1, kChannelCount);
  const std::array<std::optional<Activation>, 3> feedback = {std::nullopt, Activation::logistic, Activation::loggy};
  return add_elman(builder, Cell(builder, {}), section.integer("hidden", outputs, kChannelCount), outputs,
                   feedback[section.integer("logistic", 0, {0, 2})]);
}

ValueId read_crnn(NetworkBuilder& builder) {
  Section& section = builder.section;
  ConvolutionSettings settings = read_convolution_settings(section, 3);
  const bool is_original = section.has("output_filters") || section.has("hidden_filters");
  if (is_original) settings.window = {{3, 1, 1, 1, 1}, {3, 1, 1, 1, 1}};
  return add_elman(builder, Cell(builder, settings),
                   section.integer(is_original ? "hidden_filters" : "hidden", 1, kChannelCount),
                   section.integer(is_original ? "output_filters" : "output", 1, kChannelCount), {});
}

ValueId read_gru(NetworkBuilder& builder) {
  Cell cell(builder, {});
  const int outputs = builder.section.integer("output", 1, kChannelCount);
  const Activation squash = builder.section.flag("tanh") ? Activation::tanh : Activation::logistic;
  const auto first = static_cast<ParameterId>(builder.network.graph.parameters().size());
  const auto on_input = cell.declare_gates("zrh", cell.input(), outputs, Activation::linear);
  const auto on_state = cell.declare_gates("zrh", cell.shape_with(outputs), outputs, Activation::linear);
  note_original_order(builder, first, {3, 4, 5, 0, 1, 2});

  ValueId h = cell.state(outputs);
  const ValueId result = cell.unroll([&] {
    const auto drive = [&](char name, ValueId state) {
      const ValueId from_input = cell.on_input(on_input.at(name));
      return cell.sum(from_input, cell.on(on_state.at(name), state));
    };
    const ValueId keep = cell.gate(drive('z', h));
    const ValueId fresh = builder.activate(drive('h', cell.product(h, cell.gate(drive('r', h)))), squash);
    return h = cell.sum(fresh, cell.product(keep, builder.add(Add{1, -1}, {h, fresh})));
  });
  cell.carry(h);
  return result;
}

ValueId read_lstm(NetworkBuilder& builder) {
  const auto first = static_cast<ParameterId>(builder.network.graph.parameters().size());
  const ValueId result = add_lstm(builder, Cell(builder, {}), {builder.section.integer("output", 1, kChannelCount)});
  note_original_order(builder, first, {1, 0, 3, 2, 5, 4, 7, 6});
  return result;
}

ValueId read_conv_lstm(NetworkBuilder& builder) {
  Section& section = builder.section;
  if (section.real("time_normalizer", 1) != 1)
    builder.network.training_obstacles.push_back(section.locate("time_normalizer") + " is not supported in training");
  const Cell cell(builder, read_convolution_settings(section, 3));
  const LstmSettings lstm = {
      section.integer("output", 1, kChannelCount),
      builder.read_activation("activation", "linear"),
      builder.read_activation("lstm_activation", "tanh"),
      section.flag("peephole"),
      section.flag("bottleneck"),
      section.flag("shortcut"),
      section.real("state_constrain", 32.0f * static_cast<float>(builder.network.recipe.time_steps), kNotNegative)};
  if (lstm.bottleneck && lstm.outputs != cell.input().channels)
    section.reject("bottleneck", "needs output={}, as many as its input channels", cell.input().channels);
  if (lstm.bottleneck && lstm.shortcut && lstm.outputs % 2 != 0)
    section.reject("shortcut", "needs an even output, not {}", lstm.outputs);
  return add_lstm(builder, cell, lstm);
}

}  // namespace darkling

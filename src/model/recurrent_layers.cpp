// The recurrent layers, unrolled over the time steps of a micro-batch. All steps share one set of parameters.
#include <functional>
#include <map>

#include "model/conv_block.hpp"
#include "model/shortcut.hpp"

namespace darkling {
namespace {

/// Builds one recurrent layer, whose blocks are all connected or all convolutional.
class Cell {
 public:
  Cell(NetworkBuilder& builder, bool batch_norm)
      : builder_(builder), batch_norm_(batch_norm), input_(builder.input_shape()) {}

  Cell(NetworkBuilder& builder, const nn::Kernel& kernel) : Cell(builder, kernel.batch_norm) {
    convolution_ = ConvolutionSettings::of(kernel);
    if (convolution_->window.output_shape(input_, input_.channels) != input_) {
      builder.reject("", "must keep the width and height of its {} input; use stride=1, an odd size and pad=1",
                     input_.text());
    }
  }

  Shape input() const { return input_; }
  Shape shape_with(int channels) const {
    return convolution_ ? Shape{channels, input_.height, input_.width} : Shape{channels, 1, 1};
  }

  ConvBlock declare(Shape from, int channels, Activation activation) const {
    ConvBlock op = convolution_ ? declare_convolution(builder_, *convolution_, from.channels, channels)
                                : declare_connected(builder_, from, channels, batch_norm_);
    op.activation = activation;
    return op;
  }

  /// A block for each letter, in order.
  std::map<char, ConvBlock> declare_gates(std::string_view letters, Shape from, int channels,
                                          Activation activation) const {
    std::map<char, ConvBlock> gates;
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

  /// A block on this moment's input. All moments are weighed in one product, but normalised each on its own.
  ValueId on_input(const ConvBlock& op) {
    if (now_ == 0) weighed_[op.convolution.weights] = convolve(builder_, op, builder_.input());
    return norm_and_activate(builder_, op, now(weighed_.at(op.convolution.weights)));
  }

  ValueId on(const ConvBlock& op, ValueId value) const { return apply_block(builder_, op, value); }
  ValueId sum(ValueId a, ValueId b) const { return builder_.add(Add{}, {a, b}); }
  ValueId product(ValueId a, ValueId b) const { return builder_.add(Multiply{}, {a, b}); }
  ValueId gate(ValueId value) const { return builder_.activate(value, Activation::logistic); }

 private:
  int steps() const { return builder_.time_steps; }

  NetworkBuilder& builder_;
  std::optional<ConvolutionSettings> convolution_;
  bool batch_norm_;
  Shape input_;
  int now_ = 0;
  std::map<ParameterId, ValueId> weighed_;
};

/// Notes how the original Darknet orders the layer's blocks, which all have the same count of tensors.
void note_original_order(NetworkBuilder& builder, ParameterId first, std::initializer_list<int> blocks) {
  const auto each = static_cast<int>((builder.network.graph.parameters().size() - first) / blocks.size());
  for (const int index : blocks) {
    for (int tensor = 0; tensor < each; ++tensor)
      builder.network.built.back().original_order.push_back(first + index * each + tensor);
  }
}

ValueId add_elman(NetworkBuilder& builder, Cell cell, const nn::Rnn& rnn) {
  const int hidden = rnn.hidden.value_or(rnn.outputs);
  const Activation activation = rnn.activation;
  const ConvBlock in = cell.declare(cell.input(), hidden, activation);
  const ConvBlock self = cell.declare(cell.shape_with(hidden), hidden, rnn.feedback.value_or(activation));
  const ConvBlock out = cell.declare(cell.shape_with(hidden), rnn.outputs, activation);
  builder.summary() = fmt::format("{} hidden, {}", hidden, activation_name(activation));
  ValueId h = cell.state(hidden);
  const ValueId result = cell.unroll([&] {
    const ValueId from_input = cell.on_input(in);
    const ValueId next = cell.sum(from_input, cell.on(self, h));
    h = rnn.shortcut ? cell.sum(next, h) : next;
    return cell.on(out, h);
  });
  cell.carry(h);
  return result;
}

ValueId add_lstm(NetworkBuilder& builder, Cell cell, const nn::ConvLstm& lstm, float cell_limit) {
  const Shape own = cell.shape_with(lstm.outputs);
  const auto declare = [&](std::string_view letters, Shape from) {
    return cell.declare_gates(letters, from, lstm.outputs, lstm.activation);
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
    if (cell_limit > 0) c = scaled(builder.activate(scaled(c, 1 / cell_limit), Activation::hardtan), cell_limit);
    if (!neck || !lstm.shortcut) return h;
    return add_shortcut(builder.network.graph, h, builder.add(Slice{0, lstm.outputs / 2}, {*neck}), 1, 1,
                        builder.index());
  });
  cell.carry(h);
  cell.carry(c);
  return result;
}

}  // namespace

ValueId nn::Rnn::build(NetworkBuilder& builder) const { return add_elman(builder, Cell(builder, batch_norm), *this); }

ValueId nn::Crnn::build(NetworkBuilder& builder) const {
  return add_elman(builder, Cell(builder, kernel),
                   {.outputs = outputs, .hidden = hidden, .activation = activation, .shortcut = shortcut});
}

ValueId nn::Gru::build(NetworkBuilder& builder) const {
  Cell cell(builder, batch_norm);
  const Activation squash = tanh ? Activation::tanh : Activation::logistic;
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

ValueId nn::Lstm::build(NetworkBuilder& builder) const {
  const auto first = static_cast<ParameterId>(builder.network.graph.parameters().size());
  const ValueId result = add_lstm(builder, Cell(builder, batch_norm), {.outputs = outputs}, 0);
  note_original_order(builder, first, {1, 0, 3, 2, 5, 4, 7, 6});
  return result;
}

ValueId nn::ConvLstm::build(NetworkBuilder& builder) const {
  constexpr float kLimitForEachStep = 32;
  const Cell cell(builder, kernel);
  if (bottleneck && outputs != cell.input().channels)
    builder.reject("bottleneck", "needs output={}, as many as its input channels", cell.input().channels);
  if (bottleneck && shortcut && outputs % 2 != 0) builder.reject("shortcut", "needs an even output, not {}", outputs);
  return add_lstm(builder, cell, *this,
                  cell_limit.value_or(kLimitForEachStep * static_cast<float>(builder.network.recipe.time_steps)));
}

}  // namespace darkling

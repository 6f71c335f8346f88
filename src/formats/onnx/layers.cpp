#include "formats/onnx/layers.hpp"

#include "base/error.hpp"
#include "graph/folding.hpp"

namespace darkling::onnx {
namespace {

class LayerWriter {
 public:
  LayerWriter(Writer& writer, const Network& network, std::span<const float> parameters, Value input)
      : writer_(writer),
        network_(network),
        graph_(network.graph),
        parameters_(parameters),
        values_(graph_.size()),
        readers_(count_readers(graph_.nodes(), network.output_values())) {
    values_[Graph::kInput] = std::move(input);
  }

  std::vector<Value> write() && {
    for (current_ = 0; current_ < graph_.size(); ++current_) {
      if (readers_[current_] > 0 && values_[current_].empty())
        values_[current_] = std::visit([&](const auto& op) { return write(op); }, node().op);
    }
    return values_of(network_.output_values());
  }

 private:
  const Node& node() const { return graph_[current_]; }
  const Value& in(int index = 0) const { return values_[node().inputs[index]]; }
  Shape in_shape() const { return graph_[node().inputs.front()].shape; }
  std::vector<Value> values_of(const std::vector<ValueId>& ids) const {
    std::vector<Value> values(ids.size());
    std::ranges::transform(ids, values.begin(), [&](ValueId id) { return values_[id]; });
    return values;
  }
  Value tensor(ParameterId id, const Integers& shape) {
    return writer_.floats(graph_.parameters()[id].in(parameters_), shape);
  }
  Value as_result(const Value& value) {
    return writer_.reshape(value, {0, node().shape.channels, node().shape.height, node().shape.width});
  }

  /// With zeros; negative amounts crop.
  Value pad(const Value& value, Shape before, Shape after) {
    if (before == Shape{0, 0, 0} && after == before) return value;
    return writer_.node("Pad", {value, writer_.integers({0, before.channels, before.height, before.width, 0,
                                                         after.channels, after.height, after.width})});
  }

  /// A node with a window. ONNX's pads cannot be negative, so those crop first.
  Value windowed(const char* type, std::vector<Value> operands, const Window& window, Attributes attributes = {}) {
    const auto& [y, x] = window;
    operands[0] = pad(operands[0], {0, std::min(y.before, 0), std::min(x.before, 0)},
                      {0, std::min(y.after, 0), std::min(x.after, 0)});
    attributes["kernel_shape"] = Integers{y.size, x.size};
    attributes["strides"] = Integers{y.stride, x.stride};
    attributes["pads"] =
        Integers{std::max(y.before, 0), std::max(x.before, 0), std::max(y.after, 0), std::max(x.after, 0)};
    if (y.dilation * x.dilation > 1) attributes["dilations"] = Integers{y.dilation, x.dilation};
    return writer_.node(type, operands, attributes);
  }

  // The picture is written already, so this is the state of a recurrent layer.
  Value write(const Input& /*op*/) { refuse(); }
  Value write(const TimeStep& /*op*/) { refuse(); }
  Value write(const Timeline& /*op*/) { refuse(); }

  Value write(const InferenceOp auto& /*op*/) { throw std::logic_error("only networks from cfgs are exported"); }

  [[noreturn]] void refuse() const {
    fail("{} is recurrent, and only feed-forward layers can be exported", network_.describe_layer(node().layer));
  }

  Value write(const Constant& op) {
    const Value batch = writer_.slice(writer_.node("Shape", {values_[Graph::kInput]}), 0, {0, 1});
    return writer_.node("Expand", {tensor(op.values, {1, op.shape.channels, op.shape.height, op.shape.width}),
                                   writer_.join({batch, writer_.integers({1, 1, 1})}, 0)});
  }

  std::vector<Value> float_operands(const Convolution& op, const BatchNorm* norm, const Integers& shape) {
    const auto [weights, bias] = fold_filters(graph_, parameters_, op, norm);
    return {in(), writer_.floats(weights, shape), writer_.floats(bias, {op.filters})};
  }

  /// The QDQ form, which runtimes fuse into an int8 convolution.
  std::vector<Value> quantized_operands(const Convolution& op, const BatchNorm* norm, const Integers& shape) {
    const auto [gains, bias] = fold(graph_, parameters_, op, norm);
    auto [input, weights, scales] = *op.quantized;
    const std::size_t depth = weights.size() / scales.size();
    for (std::size_t f = 0; f < gains.size(); ++f) {
      // Scales must be positive, so the weights take a gain's sign.
      scales[f] = std::max(scales[f] * std::abs(gains[f]), std::numeric_limits<float>::min());
      for (std::int8_t& weight : std::span(weights).subspan(f * depth, depth))
        weight = static_cast<std::int8_t>(gains[f] < 0 ? -weight : weight);
    }
    const Value scale = writer_.scalar(input.scale);
    const Value zero_point = writer_.unsigned_byte(input.zero_point);
    const Value bytes = writer_.node("QuantizeLinear", {in(), scale, zero_point});
    return {writer_.node("DequantizeLinear", {bytes, scale, zero_point}),
            writer_.node("DequantizeLinear",
                         {writer_.signed_bytes(weights, shape), writer_.floats(scales, {op.filters}),
                          writer_.signed_bytes(std::vector<std::int8_t>(op.filters), {op.filters})},
                         {{"axis", 0}}),
            writer_.floats(bias, {op.filters})};
  }

  Value write(const Convolution& op) {
    const bool feeds_only_next = readers_[current_] == 1 && current_ + 1 < graph_.size() &&
                                 readers_[current_ + 1] > 0 && graph_[current_ + 1].inputs == std::vector{current_};
    const BatchNorm* norm = feeds_only_next ? graph_[current_ + 1].as<BatchNorm>() : nullptr;
    const Integers shape = {op.filters, in_shape().channels / op.groups, op.window.y.size, op.window.x.size};
    Value result =
        windowed("Conv", op.quantized ? quantized_operands(op, norm, shape) : float_operands(op, norm, shape),
                 op.window, {{"group", op.groups}});
    if (norm != nullptr) values_[current_ + 1] = result;
    return result;
  }

  Value write(const BatchNorm& op) {
    const Integers shape = {in_shape().channels};
    return writer_.node(
        "BatchNormalization",
        {in(), tensor(op.scale, shape), tensor(op.shift, shape), tensor(op.mean, shape), tensor(op.variance, shape)},
        {{"epsilon", op.epsilon}});
  }

  Value write(const Activate& op) { return write_activation(writer_, op.function, in()); }
  Value write(const MaxPool& op) { return windowed("MaxPool", {in()}, op.window); }
  Value write(const GlobalAverage& /*op*/) { return writer_.node("GlobalAveragePool", {in()}); }
  Value write(const Slice& op) { return writer_.slice(in(), 1, {op.first, op.first + op.count}); }
  Value write(const Multiply& /*op*/) { return writer_.node("Mul", {in(0), in(1)}); }
  Value write(const Dropout& /*op*/) { return in(); }
  Value write(const DropBlock& /*op*/) { return in(); }

  Value write(const AveragePool& op) {
    if (!op.binomial) return windowed("AveragePool", {in()}, op.window);
    const int channels = in_shape().channels;
    std::vector<float> weights(Index{9} * channels);
    for (int i = 0; i < 9 * channels; ++i) weights[i] = (i % 3 == 1 ? 0.5f : 0.25f) * (i / 3 % 3 == 1 ? 0.5f : 0.25f);
    return windowed("Conv", {in(), writer_.floats(weights, {channels, 1, 3, 3})}, op.window, {{"group", channels}});
  }

  Value write(const Concatenate& /*op*/) { return writer_.join(values_of(node().inputs), 1); }

  Value write(const Add& op) {
    return writer_.node("Add", {writer_.linear(in(0), op.alpha), writer_.linear(in(1), op.beta)});
  }

  Value write(const Upsample& op) {
    const auto stride = static_cast<float>(op.stride);
    return writer_.linear(
        writer_.node(
            "Resize", {in(), "", writer_.floats(std::array{1.0f, 1.0f, stride, stride}, {4})},
            {{"mode", "nearest"}, {"coordinate_transformation_mode", "asymmetric"}, {"nearest_mode", "floor"}}),
        op.scale);
  }

  Value write(const Downsample& op) {
    const WindowAxis block = {op.stride, op.stride};
    return writer_.linear(windowed("AveragePool", {in()}, {block, block}),
                          op.scale * static_cast<float>(square(op.stride)));
  }

  Value write(const ZeroInsert& op) {
    const int channels = in_shape().channels;
    Value cells = in();
    if (op.y.stride * op.x.stride > 1) {
      cells = writer_.node(
          "ConvTranspose", {cells, writer_.floats(std::vector<float>(channels, 1), {channels, 1, 1, 1})},
          {{"group", channels}, {"kernel_shape", Integers{1, 1}}, {"strides", Integers{op.y.stride, op.x.stride}}});
    }
    return pad(cells, {0, op.y.before, op.x.before}, {0, op.y.after, op.x.after});
  }

  Value write(const Rearrange& op) {
    const Index size = in_shape().size();
    Integers sources(op.shape.size());
    bool keeps_order = std::ssize(sources) == size;
    for (Index i = 0; i < std::ssize(sources); ++i) {
      sources[i] = op.source(i) >= 0 ? op.source(i) : size;
      keeps_order = keeps_order && sources[i] == i;
    }
    if (keeps_order) return as_result(in());
    Value flat = writer_.reshape(in(), {0, size});
    if (sources.back() == size) flat = writer_.node("Pad", {flat, writer_.integers({0, 0, 0, 1})});
    return as_result(writer_.pick(flat, 1, sources));
  }

  Value write(const Softmax& op) {
    const Index size = in_shape().size();
    const Index groups = op.tree ? 1 : op.groups;
    const Value grouped = writer_.linear(writer_.reshape(in(), {0, groups, size / groups}), 1 / op.temperature);
    return as_result(writer_.softmax(grouped, 2, op.tree ? op.tree->groups() : std::vector<Range>{{0, size / groups}}));
  }

  Value write(const ChannelNorm& op) {
    using enum ChannelNorm::Term;
    const int channels = in_shape().channels;
    Value terms = op.term == shifted_exponential
                      ? writer_.node("Sub", {in(), writer_.node("ReduceMax", {in()}, {{"axes", Integers{1}}})})
                      : in();
    terms = op.term == squared   ? writer_.node("Mul", {terms, terms})
            : op.term == floored ? writer_.node("Max", {terms, writer_.scalar(op.floor)})
                                 : writer_.node("Exp", {terms});

    // The sums over windows of channels are a 1x1 convolution, with one filter if all windows are the same.
    const int filters = std::min(op.before, op.after) >= channels ? 1 : channels;
    std::vector<float> weights(Index{filters} * channels);
    for (Index f = 0; f < filters; ++f) {
      const Range window = op.window(f, channels);
      std::fill_n(weights.begin() + f * channels + window.begin, window.size(), op.alpha);
      if (op.omitted >= 0) weights[f * channels + op.omitted] -= op.alpha;
    }
    const Value base = writer_.linear(writer_.node("Conv", {terms, writer_.floats(weights, {filters, channels, 1, 1})},
                                                   {{"kernel_shape", Integers{1, 1}}}),
                                      1, op.kappa);
    const Value zero = writer_.scalar(0);
    const Value factor = writer_.node(
        "Where", {writer_.node("Equal", {base, zero}), zero, writer_.node("Pow", {base, writer_.scalar(-op.beta)})});
    return writer_.node("Mul", {op.term == squared ? in() : terms, factor});
  }

  Value write(const Crop& op) {
    const Index top = (in_shape().height - op.height) / 2;
    const Index left = (in_shape().width - op.width) / 2;
    const Value centre = writer_.slice(writer_.slice(in(), 2, {top, top + op.height}), 3, {left, left + op.width});
    return op.to_signed ? writer_.linear(centre, 2, -1) : centre;
  }

  Writer& writer_;
  const Network& network_;
  const Graph& graph_;
  std::span<const float> parameters_;
  std::vector<Value> values_;
  std::vector<int> readers_;
  ValueId current_ = 0;
};

}  // namespace

std::vector<Value> write_layers(Writer& writer, const Network& network, std::span<const float> parameters,
                                const Value& input) {
  return LayerWriter(writer, network, parameters, input).write();
}

}  // namespace darkling::onnx

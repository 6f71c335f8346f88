// Each op's shape rule: what it needs of its inputs and parameters, and the shape that it gives.
#include "base/error.hpp"
#include "graph/graph.hpp"

namespace darkling {
namespace {

int arity_of(const Node& node) {
  if (const auto* op = node.as<Elementwise>()) return op->arity();
  return node.is_any_of<Input, Constant>()         ? 0
         : node.is_any_of<Add, Multiply, MatMul>() ? 2
         : node.is<LayerNorm>()                    ? 3
                                                   : 1;
}

class ShapeInference {
 public:
  ShapeInference(const Graph& graph, const Node& node) : graph_(graph), node_(node) {
    for (const ValueId input : node.inputs) {
      if (input < 0 || input >= graph.size()) fail("{} got value {}, but needs an earlier one", node.name(), input);
      inputs_.push_back(graph[input].shape);
      require(graph[input].time_steps == graph[node.inputs[0]].time_steps, "inputs with equal time steps");
    }
    const int arity = arity_of(node);
    const bool is_variadic = node.is_any_of<Concatenate, Timeline, Gather>();
    require(is_variadic ? !inputs_.empty() : std::ssize(inputs_) == arity, "{} input(s)", arity);
    if (arity > 0) in_ = inputs_[0];
  }

  Shape operator()(const Input& op) const { return op.shape; }
  Shape operator()(const Activate& /*op*/) const { return in_; }
  Shape operator()(const Add& /*op*/) const { return common_shape(); }
  Shape operator()(const Timeline& /*op*/) const { return common_shape(); }
  Shape operator()(const Dropout& op) const { return dropped(op.probability); }
  Shape operator()(const DropBlock& op) const { return dropped(op.probability); }
  Shape operator()(const MaxPool& op) const { return pooled(op.window); }
  Shape operator()(const GlobalAverage& /*op*/) const { return {in_.channels, 1, 1}; }

  Shape operator()(const Constant& op) const {
    require(size_of(op.values) >= op.shape.size(), "{} values, not {}", op.shape.size(), size_of(op.values));
    return op.shape;
  }

  Shape operator()(const Convolution& op) const {
    const Shape out = windowed(op.window, op.filters);
    require(op.groups > 0 && op.filters > 0 && in_.channels % op.groups == 0 && op.filters % op.groups == 0,
            "its {} groups to divide its channels and its {} filters", op.groups, op.filters);
    const Index needed = Index{op.filters} / op.groups * in_.channels * op.window.y.size * op.window.x.size;
    const Index weights = op.quantized ? std::ssize(op.quantized->weights) : size_of(op.weights);
    require(weights == needed, "{} weights, not {}", needed, weights);
    if (op.bias) require(size_of(*op.bias) == op.filters, "{} biases, not {}", op.filters, size_of(*op.bias));
    return out;
  }

  Shape operator()(const BatchNorm& op) const {
    for (const ParameterId id : {op.shift, op.scale, op.mean, op.variance})
      require(size_of(id) == in_.channels, "a parameter for each channel, not {}", size_of(id));
    require(op.epsilon >= 0, "an epsilon of 0 or more, not {}", op.epsilon);
    return in_;
  }

  Shape operator()(const AveragePool& op) const {
    require(!op.binomial || (op.window.y.size == 3 && op.window.x.size == 3), "a 3x3 window to blur");
    return pooled(op.window);
  }

  Shape operator()(const Concatenate& /*op*/) const {
    Shape joined = {0, in_.height, in_.width};
    for (const Shape& input : inputs_) {
      require(input.height == in_.height && input.width == in_.width, "equal widths and heights");
      joined.channels += input.channels;
    }
    return joined;
  }

  Shape operator()(const Slice& op) const {
    require(op.first >= 0 && op.count > 0 && op.count <= in_.channels - op.first, "{} channels from channel {} on",
            op.count, op.first);
    return {op.count, in_.height, in_.width};
  }

  Shape operator()(const Multiply& /*op*/) const {
    const Shape gate = inputs_[1];
    require(gate == in_ || gate == Shape{in_.channels, 1, 1} || gate == Shape{1, in_.height, in_.width},
            "a gate of the same shape, of one cell, or of one channel");
    return in_;
  }

  Shape operator()(const Upsample& op) const {
    return {in_.channels, in_.height * checked(op.stride), in_.width * op.stride};
  }

  Shape operator()(const Downsample& op) const {
    const int stride = checked(op.stride);
    return {in_.channels, in_.height / stride, in_.width / stride};
  }

  Shape operator()(const ZeroInsert& op) const {
    const auto length = [&](const ZeroInsert::Axis& axis, int cells) {
      require(axis.before >= 0 && axis.after >= 0, "margins of 0 or more");
      return axis.before + (cells - 1) * checked(axis.stride) + 1 + axis.after;
    };
    return {in_.channels, length(op.y, in_.height), length(op.x, in_.width)};
  }

  Shape operator()(const Rearrange& op) const {
    Index last = 0;
    for (const auto& [count, stride] : op.loops) {
      require(count > 0 && stride >= 0, "loops that go forward");
      last += (count - 1) * stride;
    }
    require(last < in_.size(), "{} values", last + 1);
    return op.shape;
  }

  Shape operator()(const Softmax& op) const {
    require(op.groups > 0 && in_.size() % op.groups == 0, "its {} groups to divide the values", op.groups);
    if (op.tree) require(op.tree->size() == in_.size(), "the {} values of its tree", op.tree->size());
    return {static_cast<int>(in_.size()), 1, 1};
  }

  Shape operator()(const ChannelNorm& op) const {
    require(op.omitted < in_.channels, "channel {}", op.omitted);
    return in_;
  }

  Shape operator()(const TimeStep& op) const {
    require(op.step >= 0 && op.step < op.steps, "one of its {} steps, not step {}", op.steps, op.step);
    return in_;
  }

  Shape operator()(const Crop& op) const {
    require(op.height <= in_.height && op.width <= in_.width, "at least {}x{} cells", op.width, op.height);
    return {in_.channels, op.height, op.width};
  }

  Shape operator()(const Elementwise& /*op*/) const {
    const Shape out = std::ranges::max(inputs_, {}, &Shape::size);
    for (const Shape& in : inputs_)
      require((in.channels == out.channels || in.channels == 1) &&
                  (in.area() == 1 || (in.height == out.height && in.width == out.width)),
              "inputs of the same shape, of one cell, or of one channel");
    return out;
  }

  Shape operator()(const Gather& op) const {
    Index given = 0;
    for (const Shape& in : inputs_) given += in.size();
    require(std::ssize(*op.sources) == op.shape.size() &&
                std::ranges::all_of(*op.sources, [&](Index at) { return at >= 0 && at < given; }),
            "a source among them for each value of {}", op.shape.text());
    return op.shape;
  }

  Shape operator()(const Resample& op) const {
    for (const auto& [axis, cells] : {std::pair(&op.y, in_.height), {&op.x, in_.width}})
      require(axis->taps > 0 && axis->weights.size() == axis->sources.size() &&
                  std::ranges::all_of(axis->sources, [cells = cells](int at) { return at >= 0 && at < cells; }),
              "weighted taps that lie inside it");
    return {in_.channels, op.y.size(), op.x.size()};
  }

  Shape operator()(const LayerNorm& /*op*/) const {
    require(inputs_[1] == Shape{in_.channels} && inputs_[2] == inputs_[1], "a scale and a shift for each channel");
    return in_;
  }

  Shape operator()(const MatMul& op) const {
    const Shape second = inputs_[1];
    const auto [depth, columns] =
        op.transposes_second ? std::pair(second.channels, second.width) : std::pair(second.width, second.channels);
    require(second.height == in_.height && depth == in_.channels, "as many matrices in both, of the same depth");
    return {columns, in_.height, in_.width};
  }

 private:
  template <class... Args>
  void require(bool holds, fmt::format_string<const Args&...> need, const Args&... args) const {
    if (holds) return;
    std::string got;
    for (const Shape& input : inputs_) got += (got.empty() ? "" : " and ") + input.text();
    fail("{} got {}, but needs {}", node_.name(), got.empty() ? "no input" : got, fmt::format(need, args...));
  }

  /// A tensor that does not exist has no values.
  Index size_of(ParameterId id) const {
    return id >= 0 && id < std::ssize(graph_.parameters()) ? graph_.parameters()[id].size : 0;
  }

  int checked(int stride) const {
    require(stride > 0, "a stride of 1 or more, not {}", stride);
    return stride;
  }

  Shape common_shape() const {
    for (const Shape& input : inputs_) require(input == in_, "equal shapes");
    return in_;
  }

  Shape dropped(float probability) const {
    require(probability >= 0 && probability < 1, "a probability from 0 to under 1, not {}", probability);
    return in_;
  }

  Shape windowed(const Window& window, int channels) const {
    for (const WindowAxis& slide : {window.y, window.x})
      require(std::min({slide.size, slide.stride, slide.dilation}) > 0, "a size, stride and dilation of 1 or more");
    return window.output_shape(in_, channels);
  }

  Shape pooled(const Window& window) const {
    const Shape out = windowed(window, in_.channels);
    for (const WindowAxis& slide : {window.y, window.x})
      require(slide.dilation == 1 && std::max(slide.before, slide.after) < slide.size,
              "no dilation, and less padding than its size of {}", slide.size);
    return out;
  }

  const Graph& graph_;
  const Node& node_;
  std::vector<Shape> inputs_;
  Shape in_;  // The first of them.
};

}  // namespace

Shape Graph::infer_shape(const Node& node) const { return std::visit(ShapeInference(*this, node), node.op); }

}  // namespace darkling

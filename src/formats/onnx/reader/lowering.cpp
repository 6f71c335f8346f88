#include "formats/onnx/reader/lowering.hpp"

#include "formats/onnx/reader/call.hpp"
#include "formats/onnx/reader/moves.hpp"
#include "formats/onnx/reader/tracer.hpp"

namespace darkling::onnx::reader {
namespace {

using Tensors = std::map<int, Array>;

const Operation& operation_of(const Operator& op) {
  constexpr int kOldestOpset = 7;  // Before it, tensors were not broadcast as NumPy does.
  static const Operations kAll = [] {
    Operations all;
    for (const auto some : {moving_operations, pointwise_operations, layer_operations, window_operations,
                            resize_operations, host_operations})
      all.merge(some());
    return all;
  }();
  if (!kAll.contains(op.type)) fail("{}: this op is not supported", op.place);
  if (op.opset < kOldestOpset)
    fail("{}: is of operator set {}, but {} or later is needed", op.place, op.opset, kOldestOpset);
  return kAll.at(op.type);
}

/// Adds an operator's outputs to the tensors.
void perform(const Operator& op, Tensors& tensors, Tracer* tracer = nullptr, Index file_batch = 1) {
  const Operation& operation = operation_of(op);
  within(op.place, [&] {
    Call call = {op, {}, tracer, file_batch};
    for (const int input : op.inputs) {
      if (input != Operator::kAbsent && !tensors.contains(input)) fail("reads a tensor that nothing before it gives");
      call.inputs.push_back(input != Operator::kAbsent ? &tensors.at(input) : nullptr);
    }
    Arrays results = operation(call);
    for (std::size_t i = 0; i < std::min(results.size(), op.outputs.size()); ++i)
      tensors[op.outputs[i]] = std::move(results[i]);
  });
}

class Lowering {
 public:
  Lowering(const File& file, const Feed& feed, const Int8Test& takes_int8)
      : file_(file), feed_(feed), tracer_(feed.given), tensors_(file.constants) {
    tracer_.takes_int8 = takes_int8;
    Index weights = 0;
    for (const auto& [number, array] : file.constants) weights += std::ssize(array.floats);
    tracer_.parameters.reserve(weights + weights / 8);
    const Shape in = feed.given;
    tensors_[file.input] =
        feed.has_channels_last
            ? transposed(tracer_.tensor(Graph::kInput, {1, in.channels, in.height, in.width}), {0, 2, 3, 1})
            : tracer_.tensor(Graph::kInput, feed.shape);
  }

  Lowered run() && {
    for (const int output : file_.outputs) ++readers_[output];
    std::vector<bool> is_needed(file_.operators.size());
    const std::vector<int> order = file_.order();
    for (const int i : std::vector(order.rbegin(), order.rend())) {
      const Operator& op = file_.operators[i];
      is_needed[i] = std::ranges::any_of(
          op.outputs, [&](int output) { return output != Operator::kAbsent && readers_[output] > 0; });
      for (const int input : is_needed[i] ? op.inputs : std::vector<int>()) ++readers_[input];
    }
    for (const int i : order) {
      tracer_.layer = i;
      if (is_needed[i]) trace(file_.operators[i]);
    }
    for (const int output : tail_.outputs = file_.outputs) within(path_text(file_.path), [&] { hand_to_tail(output); });
    return finish();
  }

 private:
  void trace(const Operator& op) {
    operation_of(op);
    if (std::ranges::any_of(op.inputs, [&](int input) { return on_host_.contains(input); })) return defer(op);
    try {
      perform(op, tensors_, &tracer_, feed_.file_batch);
    } catch (const NeedsValues&) {
      return defer(op);
    }
    for (const int output : op.outputs) {
      if (output == Operator::kAbsent || readers_[output] == 0) continue;
      if (!tensors_.contains(output)) fail("{}: only its first output is supported", op.place);
      if (std::optional<Traced>& traced = tensors_[output].traced) traced->is_sole &= readers_[output] == 1;
    }
    release_inputs(op);
  }

  /// Tables are as large as their tensors.
  void release_inputs(const Operator& op) {
    for (const int input : op.inputs) {
      if (++reads_done_[input] == readers_[input]) tensors_.erase(input);
    }
  }

  void defer(const Operator& op) {
    for (const int input : op.inputs) {
      if (input != Operator::kAbsent) within(op.place, [&] { hand_to_tail(input); });
    }
    tail_.operators.push_back(op);
    for (const int output : op.outputs) {
      if (output != Operator::kAbsent) on_host_.insert(output);
    }
  }

  void hand_to_tail(int number) {
    if (on_host_.contains(number) || std::ranges::count(tail_.inputs, number, &std::pair<int, Dims>::first) > 0) return;
    if (!tensors_.contains(number)) fail("needs a tensor that nothing gives");
    const Array& x = tensors_[number];
    if (!x.traced) {
      tail_.constants[number] = x;
      return;
    }
    // A device hands over planes, so a tensor that has its channels first is cheapest as such, and any other as one
    // pixel.
    const int axis = tracer_.channel_axis(x);
    const bool is_whole = !x.traced->table && x.traced->sources.size() == 1 && !x.traced->bytes;
    outputs_.push_back(is_whole ? x.traced->sources[0]
                                : tracer_.materialise(x, axis >= 0 && x.outer(axis) == 1 ? x.shape[axis] : x.size()));
    tail_.inputs.emplace_back(number, x.shape);
  }

  /// Leaves out the nodes that recognising an activation has made needless, and tries the tail.
  Lowered finish() {
    const Graph& traced = tracer_.graph;
    if (outputs_.empty()) outputs_.push_back(Graph::kInput);
    Lowered lowered = {{traced.without_nodes(), std::move(tracer_.parameters)}, {}, std::move(tail_)};
    const std::vector<int> readers = count_readers(traced.nodes(), outputs_);
    std::vector<ValueId> moved(traced.size(), Graph::kInput);
    const auto renumbered = [&](std::vector<ValueId> values) {
      for (ValueId& value : values) value = moved[value];
      return values;
    };
    for (ValueId value = Graph::kInput + 1; value < traced.size(); ++value) {
      if (readers[value] > 0)
        moved[value] = lowered.graph.add(traced[value].op, renumbered(traced[value].inputs), traced[value].layer);
    }
    lowered.outputs = renumbered(outputs_);

    Index largest = 0;
    for (const ValueId value : outputs_) largest = std::max(largest, traced[value].shape.size());
    const std::vector<float> zeros(largest);
    for (const Array& output : lowered.tail.run(std::vector(outputs_.size(), std::span(zeros))))
      lowered.output_shapes.push_back(output.shape);
    return lowered;
  }

  const File& file_;
  const Feed& feed_;
  Tracer tracer_;
  Tensors tensors_;
  std::map<int, int> readers_;
  std::map<int, int> reads_done_;
  std::set<int> on_host_;
  Tail tail_;
  std::vector<ValueId> outputs_;
};

}  // namespace

std::vector<Array> Tail::run(std::span<const std::span<const float>> given) const {
  Tensors tensors = constants;
  for (std::size_t i = 0; const auto& [number, shape] : inputs)
    tensors[number] = {.shape = shape, .floats = given[i++].first(count_of(shape))};
  for (const Operator& op : operators) {
    perform(op, tensors);
    for (const int output : op.outputs) {
      if (!tensors.contains(output) && std::ranges::count(outputs, output) > 0)
        fail("{}: only its first output is supported", op.place);
    }
  }
  std::vector<Array> results;
  for (const int output : outputs) results.push_back(tensors.at(output));
  return results;
}

Lowered lower(const File& file, const Feed& feed, const Int8Test& takes_int8) {
  return Lowering(file, feed, takes_int8).run();
}

}  // namespace darkling::onnx::reader

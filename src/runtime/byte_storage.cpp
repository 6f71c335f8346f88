#include "runtime/byte_storage.hpp"

namespace darkling {
namespace {

class ByteStorage {
 public:
  explicit ByteStorage(const Graph& graph)
      : graph_(graph), readers_(graph.size()), from_int8_(graph.size()), codings_(graph.size()) {
    for (ValueId value = 0; value < graph.size(); ++value) {
      const Node& node = graph[value];
      for (const ValueId input : node.inputs) ++readers_[input];
      const bool passes_on = commutes_with_quantize(node) || node.is_any_of<BatchNorm, Activate>();
      from_int8_[value] = passes_on ? std::ranges::all_of(node.inputs, [&](ValueId in) { return from_int8_[in]; })
                                    : filters_of(node) != nullptr;
    }
    for (ValueId value = graph.size() - 1; value >= 0; --value) {
      const Node& node = graph[value];
      if (reads_bytes(node)) want(node.inputs.front(), filters_of(node)->input);
      if (!moves_bytes(node)) continue;
      for (const Coding& coding : codings_[value]) {
        for (const ValueId input : node.inputs) want(input, coding);
      }
    }
  }

  /// Every value is made in each form that is wanted, and as floats. Plans leave out what nothing reads.
  GraphAndRequest rewrite(Request request) const {
    Graph graph = graph_.without_nodes();
    std::vector<std::vector<ValueId>> forms(graph_.size());
    const auto in_form = [&](std::vector<ValueId> values, const Coding& coding) {
      for (ValueId& value : values) {
        const auto place = std::ranges::find(codings_[value], coding) - codings_[value].begin();
        value = forms[value][coding.is_float() ? 0 : 1 + place];
      }
      return values;
    };
    for (ValueId value = 0; value < graph_.size(); ++value) {
      const Node& node = graph_[value];
      const Coding read = reads_bytes(node) ? filters_of(node)->input : Coding();
      const ValueId floats =
          value == Graph::kInput ? value : graph.add(node.op, in_form(node.inputs, read), node.layer);
      forms[value] = {floats};
      for (const Coding& coding : codings_[value]) {
        forms[value].push_back(moves_bytes(node) ? graph.add(node.op, in_form(node.inputs, coding), node.layer, coding)
                                                 : graph.add(Activate(), {floats}, node.layer, coding));
      }
    }
    request.outputs = in_form(request.outputs, {});
    return {std::move(graph), std::move(request)};
  }

 private:
  static const QuantizedFilters* filters_of(const Node& node) {
    const auto* op = node.as<Convolution>();
    return op != nullptr ? op->quantized.get() : nullptr;
  }

  /// A pointwise convolution meets each value once, and so can round floats as it goes.
  bool reads_bytes(const Node& node) const {
    return filters_of(node) != nullptr &&
           (node.as<Convolution>()->window.taps() > 1 || from_int8_[node.inputs.front()]);
  }

  bool moves_bytes(const Node& node) const {
    const auto is_whole = [](int channels) { return channels % per_word(Element::uint8) == 0; };
    const auto* slice = node.as<Slice>();
    // A pool that is its input's only reader may be fused with what comes before it, and leaves less to round.
    if (node.is<MaxPool>() && readers_[node.inputs.front()] == 1 &&
        graph_[node.inputs.front()].is_any_of<Convolution, BatchNorm, Activate>())
      return false;
    return commutes_with_quantize(node) && (slice == nullptr || is_whole(slice->first)) &&
           std::ranges::all_of(node.inputs, [&](ValueId input) { return is_whole(graph_[input].shape.channels); });
  }

  void want(ValueId value, const Coding& coding) {
    if (std::ranges::count(codings_[value], coding) == 0) codings_[value].push_back(coding);
  }

  const Graph& graph_;
  std::vector<int> readers_;
  std::vector<bool> from_int8_;               // All its values come from int8 convolutions, which can store bytes.
  std::vector<std::vector<Coding>> codings_;  // In which it is wanted.
};

}  // namespace

bool commutes_with_quantize(const Node& node) {
  const auto* upsample = node.as<Upsample>();
  return upsample != nullptr ? upsample->scale == 1 : node.is_any_of<Concatenate, Slice, MaxPool, Dropout, DropBlock>();
}

GraphAndRequest store_as_bytes(const Graph& graph, Request request) {
  return ByteStorage(graph).rewrite(std::move(request));
}

}  // namespace darkling

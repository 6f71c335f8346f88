#include "formats/onnx/reader/tracer.hpp"

#include <numeric>

#include "formats/onnx/reader/call.hpp"
#include "formats/onnx/reader/moves.hpp"

namespace darkling::onnx::reader {
namespace {

/// Finds what the addresses of a traced tensor stand for.
class AddressSpace {
 public:
  struct Place {
    int source;  // Its number among them.
    int channel;
    int pixel;
  };

  AddressSpace(const Graph& graph, std::span<const ValueId> sources) {
    for (const ValueId source : sources) {
      shapes_.push_back(graph[source].shape);
      starts_.push_back(starts_.back() + shapes_.back().size());
    }
  }

  int source_of(Index address) const {
    return static_cast<int>(std::ranges::upper_bound(starts_, address) - starts_.begin()) - 1;
  }
  Index start_of(int source) const { return starts_[source]; }

  Place operator[](Index address) const {
    const int source = source_of(address);
    const auto [channel, pixel] = std::div(address - starts_[source], shapes_[source].area());
    return {source, static_cast<int>(channel), static_cast<int>(pixel)};
  }

  /// As if the sources lay end to end with their channels last.
  Index in_memory(Index address) const {
    const Place at = (*this)[address];
    return starts_[at.source] + Index{at.pixel} * shapes_[at.source].channels + at.channel;
  }

 private:
  std::vector<Shape> shapes_;
  Dims starts_ = {0};
};

bool is_same_move(const Op& a, const Op& b) {
  if (a.index() != b.index()) return false;
  if (const auto* slice = std::get_if<Slice>(&a))
    return slice->first == std::get<Slice>(b).first && slice->count == std::get<Slice>(b).count;
  if (const auto* gather = std::get_if<Gather>(&a))
    return gather->shape == std::get<Gather>(b).shape && *gather->sources == *std::get<Gather>(b).sources;
  return std::holds_alternative<Concatenate>(a);
}

}  // namespace

Array Call::traced(std::size_t i) const {
  if (tracer == nullptr) fail("is not supported after an op that runs on the host, such as a comparison or TopK");
  return tracer->traced((*this)[i]);
}

ValueId Tracer::add(const Op& op, std::vector<ValueId> inputs) {
  constexpr int kLookBack = 200;
  for (ValueId value = std::max(graph.size() - kLookBack, 0); value < graph.size(); ++value) {
    if (graph[value].inputs == inputs && is_same_move(graph[value].op, op)) return value;
  }
  const ValueId value = graph.add(op, std::move(inputs), layer);
  const Shape shape = graph[value].shape;
  if (count_of(Dims{shape.channels, shape.height, shape.width}) == 0)
    fail("leaves nothing of its input; a larger size is needed");
  return value;
}

ParameterId Tracer::add_parameter(std::span<const float> values, ParameterTensor tensor) {
  parameters.insert(parameters.end(), values.begin(), values.end());
  tensor.layer = layer;
  tensor.size = std::ssize(values);
  return graph.add_parameter(tensor);
}

Array Tracer::tensor(ValueId value, const Placed& like) {
  const Shape shape = graph[value].shape;
  Array x = tensor(value, like.shape);
  x.shape[like.axis] = shape.channels;
  const Index inner = x.inner(like.axis);
  if (like.pixels.empty() && (inner == shape.area() || shape.channels == 1)) return x;
  Table table(shape.size());
  for (Index first = 0, i = 0; first < shape.area(); first += inner) {
    for (Index c = 0; c < shape.channels; ++c) {
      for (Index p = first; p < first + inner; ++p)
        table[i++] = static_cast<std::int32_t>(c * shape.area() + (like.pixels.empty() ? p : like.pixels[p]));
    }
  }
  x.traced->table = std::make_shared<const Table>(std::move(table));
  return x;
}

Array Tracer::traced(const Array& x) {
  return x.traced ? x : tensor(constant({static_cast<int>(x.size())}, x.as_floats()), x.shape);
}

Index Tracer::extent(std::span<const ValueId> values) const {
  constexpr Index kMostAddresses = 1 << 30;
  Index count = 0;
  for (const ValueId value : values) count += graph[value].shape.size();
  if (count > kMostAddresses) fail("draws on over 2^30 values");
  return count;
}

Shape Tracer::shape_for(const Traced& x, Index channels, Index pixels) const {
  const Shape first = graph[x.sources[AddressSpace(graph, x.sources).source_of(x.address(0))]].shape;
  return first.area() == pixels ? Shape{static_cast<int>(channels), first.height, first.width}
                                : Shape{static_cast<int>(channels), 1, static_cast<int>(pixels)};
}

/// As runs of whole channels of its sources, if it is that.
std::optional<std::vector<Tracer::Run>> Tracer::as_runs(const Traced& x, Shape shape, ChannelOrder* order) const {
  // Shorter ones are as quickly gathered.
  constexpr int kLeastMeanRun = 4;
  const AddressSpace space(graph, x.sources);
  const Index area = shape.area();
  std::vector<std::pair<ValueId, int>> channels;
  for (Index first = 0; first < shape.size(); first += area) {
    const auto [source, channel, pixel] = space[x.address(first)];
    const Node& node = graph[x.sources[source]];
    if (pixel != 0 || node.shape.height != shape.height || node.shape.width != shape.width) return std::nullopt;
    for (Index i = first + 1; x.table && i < first + area; ++i) {
      if ((*x.table)[i] != (*x.table)[i - 1] + 1) return std::nullopt;
    }
    const auto* slice = node.as<Slice>();
    channels.push_back(slice != nullptr ? std::pair(node.inputs[0], slice->first + channel)
                                        : std::pair(x.sources[source], channel));
  }
  ChannelOrder chosen(shape.channels);
  std::iota(chosen.begin(), chosen.end(), 0);
  if (order != nullptr && x.table) std::ranges::stable_sort(chosen, {}, [&](int c) { return channels[c]; });
  std::vector<Run> runs;
  for (const int c : chosen) {
    const auto [value, channel] = channels[c];
    if (runs.empty() || runs.back().value != value || runs.back().first + runs.back().count != channel)
      runs.push_back({value, channel, 0});
    ++runs.back().count;
  }
  if (x.table && runs.size() > 1 && kLeastMeanRun * std::ssize(runs) > shape.channels) return std::nullopt;
  if (order != nullptr && !std::ranges::is_sorted(chosen)) *order = std::move(chosen);
  return runs;
}

ValueId Tracer::join(const std::vector<Run>& runs) {
  std::vector<ValueId> parts;
  parts.reserve(runs.size());
  for (const auto [value, first, count] : runs)
    parts.push_back(count == graph[value].shape.channels ? value : add(Slice{first, count}, {value}));
  return parts.size() == 1 ? parts[0] : add(Concatenate(), parts);
}

/// It reads only the sources that it needs, and each once.
ValueId Tracer::gather(const Traced& x, Shape shape) {
  const AddressSpace space(graph, x.sources);
  std::vector<ValueId> inputs;
  std::vector<std::optional<Index>> shifts(x.sources.size());
  Table table(shape.size());
  for (Index i = 0; i < shape.size(); ++i) {
    const int source = space.source_of(x.address(i));
    if (!shifts[source]) {
      const auto place = std::ranges::find(inputs, x.sources[source]);
      shifts[source] = extent({inputs.begin(), place}) - space.start_of(source);
      if (place == inputs.end()) inputs.push_back(x.sources[source]);
    }
    table[i] = static_cast<std::int32_t>(x.address(i) + *shifts[source]);
  }
  return add(Gather{shape, std::make_shared<const Table>(std::move(table))}, inputs);
}

ValueId Tracer::materialise(const Traced& x, Shape shape, ChannelOrder* order) {
  if (x.bytes) fail("reads bytes, which only DequantizeLinear may");
  const auto runs = as_runs(x, shape, order);
  return runs ? join(*runs) : gather(x, shape);
}

ValueId Tracer::materialise(const Array& x, Index channels) {
  return materialise(*x.traced, shape_for(*x.traced, channels, x.size() / channels));
}

Placed Tracer::place(const Array& x, int axis, ChannelOrder* order) {
  const Traced& from = *x.traced;
  const Index channels = x.shape[axis];
  const Index inner = x.inner(axis);
  const Index count = x.size() / channels;
  const auto first_of = [&](Index pixel) { return pixel / inner * channels * inner + pixel % inner; };
  Placed placed = {0, x.shape, axis};
  Table pixels = outer_sum({iota(count)});
  if (from.is_permutation) {
    const AddressSpace space(graph, from.sources);
    Dims places(count);
    for (Index p = 0; p < count; ++p) places[p] = space.in_memory(from.address(first_of(p)));
    if (!std::ranges::is_sorted(places)) {
      std::ranges::sort(pixels, {}, [&](Index p) { return places[p]; });
      placed.pixels.resize(count);
      for (int i = 0; i < count; ++i) placed.pixels[pixels[i]] = i;
    }
  }
  Traced arranged = from;
  if (inner < count || !placed.pixels.empty()) {
    Dims firsts(count);
    std::ranges::transform(pixels, firsts.begin(), first_of);
    Dims steps = iota(channels);
    for (Index& step : steps) step *= inner;
    arranged = *gathered({&x, 1}, x.shape, outer_sum({steps, firsts})).traced;
  }
  // A window may follow, and wants a picture's own rows.
  const bool is_picture = x.rank() == 4 && axis == 1 && inner == count && placed.pixels.empty();
  placed.value = materialise(
      arranged,
      is_picture ? Shape{static_cast<int>(channels), static_cast<int>(x.shape[2]), static_cast<int>(x.shape[3])}
                 : shape_for(arranged, channels, count),
      order);
  return placed;
}

int Tracer::channel_axis(const Array& x) const {
  constexpr Index kSamples = 17;
  const AddressSpace space(graph, x.traced->sources);
  Dims votes(x.rank());
  for (int axis = 0; axis < x.rank(); ++axis) {
    const Index stride = x.inner(axis);
    for (Index sample = 0; x.shape[axis] > 1 && sample < kSamples; ++sample) {
      Index i = (x.size() - 1) * sample / (kSamples - 1);
      if (i / stride % x.shape[axis] == 0) i += stride;
      const auto here = space[x.traced->address(i)];
      const auto before = space[x.traced->address(i - stride)];
      votes[axis] +=
          here.source == before.source && here.pixel == before.pixel && here.channel == before.channel + 1 ? 1 : 0;
    }
  }
  return static_cast<int>(votes.rend() - std::max_element(votes.rbegin(), votes.rend())) - 1;
}

}  // namespace darkling::onnx::reader

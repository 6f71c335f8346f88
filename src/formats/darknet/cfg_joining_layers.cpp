// The sections that read earlier layers.
#include "base/text.hpp"
#include "formats/darknet/cfg_builder.hpp"
#include "model/shortcut.hpp"

namespace darkling {
namespace {

std::string list_layers(const std::vector<int>& layers) {
  std::vector<std::string> numbers(layers.size());
  std::ranges::transform(layers, numbers.begin(), [](int layer) { return std::to_string(layer); });
  return join(numbers, ", ");
}

/// Repeats a gate with one channel, which spares devices a kernel for it.
ValueId with_channels(NetworkBuilder& builder, ValueId gate, int channels) {
  const Shape own = builder.shape(gate);
  if (own.channels == channels) return gate;
  return builder.add(Rearrange{{channels, own.height, own.width}, {{channels, 0}, {own.area(), 1}}}, {gate});
}

/// Multiplies the layer in `from` by the previous one, which must have the shape that `gate_for` gives.
ValueId add_gate(NetworkBuilder& builder, Shape (*gate_for)(Shape gated)) {
  const int layer = builder.reference("from");
  builder.layer().summary = std::to_string(layer);
  const ValueId gated = builder.output_of(layer);
  const Shape shape = builder.shape(gated);
  if (const Shape gate = builder.shape(builder.input()); gate != gate_for(shape)) {
    builder.section.reject("from", "is {}, so the previous layer must be {}, not {}", shape.text(),
                           gate_for(shape).text(), gate.text());
  }
  return builder.activate(builder.add(Multiply{}, {gated, with_channels(builder, builder.input(), shape.channels)}),
                          "linear");
}

/// Multiplies each term of a shortcut by its learned weights, if it has any.
void weigh_terms(NetworkBuilder& builder, std::vector<ValueId>& terms) {
  using Norm = std::optional<ChannelNorm>;
  const int channels = builder.shape(terms.front()).channels;
  const int columns = builder.section.choice<int>(
      "weights_type", {{"none", 0}, {"per_feature", 1}, {"per_layer", 1}, {"per_channel", channels}});
  const ChannelNorm relu = {.term = ChannelNorm::Term::floored, .kappa = kShareEpsilon, .floor = 0.001f};
  const auto norm = builder.section.choice<Norm>(
      "weights_normalization", {{"none", {}},
                                {"relu", relu},
                                {"avg_relu", relu},
                                {"softmax", ChannelNorm{ChannelNorm::Term::shifted_exponential, kShareEpsilon}}});
  if (columns == 0) return;

  const Shape shape = {static_cast<int>(terms.size()), 1, columns};
  ValueId weights = builder.add(
      Constant{shape, builder.add_parameter({.role = ParameterTensor::Role::scale, .size = shape.size()})}, {});
  if (norm) weights = builder.add(*norm, {weights});
  for (int row = 0; row < shape.channels; ++row) {
    ValueId& term = terms[row];
    if (builder.shape(term).channels > channels) term = builder.add(Slice{0, channels}, {term});
    const int count = builder.shape(term).channels;
    const Rearrange by_channel = {{count, 1, 1}, {{count, columns == 1 ? 0 : 1}}};
    term = builder.add(Multiply{}, {term, builder.add(by_channel, {builder.add(Slice{row, 1}, {weights})})});
  }
}

}  // namespace

ValueId read_route(NetworkBuilder& builder) {
  Section& section = builder.section;
  section.ignore({"stream", "wait_stream"});
  const std::vector<int> layers = builder.references("layers");
  const int groups = section.integer("groups", 1, kChannelCount);
  const int group = section.integer("group_id", 0, {0, groups - 1.0});
  builder.layer().summary = list_layers(layers) + (groups > 1 ? fmt::format(", group {} of {}", group, groups) : "");

  const Shape first = builder.shape(builder.output_of(layers.front()));
  std::vector<ValueId> parts;
  Index channels = 0;
  for (const int layer : layers) {
    const ValueId source = builder.output_of(layer);
    const Shape shape = builder.shape(source);
    if (shape.width != first.width || shape.height != first.height) {
      throw MismatchedMaps(fmt::format("{} joins layer {} ({}) to layer {} ({}), but widths and heights must agree",
                                       section.locate("layers"), layers.front(), first.text(), layer, shape.text()));
    }
    if (shape.channels % groups != 0) {
      section.reject("groups", "must divide the {} channels of layer {}", shape.channels, layer);
    }
    const int count = shape.channels / groups;
    channels += count;
    if (channels > kLargestTensor) section.reject("layers", "joins more than the limit of 2^31 channels");
    parts.push_back(groups == 1 ? source : builder.add(Slice{group * count, count}, {source}));
  }
  // Only a node of its own can keep a gradient from passing.
  return parts.size() == 1 && !builder.layer().recipe.only_forward ? parts.front() : builder.add(Concatenate{}, parts);
}

ValueId read_shortcut(NetworkBuilder& builder) {
  Section& section = builder.section;
  const std::vector<int> layers = builder.references("from");
  builder.layer().summary = list_layers(layers);
  std::vector<ValueId> terms = {builder.input()};
  for (const int layer : layers) {
    const Shape x = builder.shape(terms.front());
    const Shape y = builder.shape(terms.emplace_back(builder.output_of(layer)));
    if (x.width / y.width != x.height / y.height || y.width / x.width != y.height / x.height) {
      throw MismatchedMaps(fmt::format("{} adds layer {} ({}) to {}, but widths and heights must be in the same ratio",
                                       section.locate("from"), layer, y.text(), x.text()));
    }
  }
  weigh_terms(builder, terms);
  Add add = {section.real("alpha", 1), section.real("beta", 1)};
  ValueId sum = terms.front();
  for (const ValueId term : std::span(terms).subspan(1)) {
    sum = add_shortcut(builder.network.graph, sum, term, add.alpha, add.beta, builder.index());
    add.alpha = 1;
  }
  return builder.activate(sum, "linear");
}

ValueId read_scale_channels(NetworkBuilder& builder) {
  if (builder.section.flag("scale_wh"))
    return add_gate(builder, [](Shape gated) { return Shape{1, gated.height, gated.width}; });
  return add_gate(builder, [](Shape gated) { return Shape{gated.channels, 1, 1}; });
}

ValueId read_sam(NetworkBuilder& builder) {
  return add_gate(builder, [](Shape gated) { return gated; });
}

}  // namespace darkling

// The layers that read earlier layers.
#include <fmt/ranges.h>

#include "model/conv_block.hpp"
#include "model/shortcut.hpp"

namespace darkling {
namespace {

/// Multiplies the layer in `from` by the previous one, which must have the shape that `gate_for` gives.
ValueId add_gate(NetworkBuilder& builder, const nn::Sam& settings, Shape (*gate_for)(Shape gated)) {
  const int layer = builder.resolve_one("from", settings.from);
  builder.summary() = std::to_string(layer);
  const ValueId gated = builder.output_of(layer);
  const Shape shape = builder.shape(gated);
  if (const Shape gate = builder.input_shape(); gate != gate_for(shape)) {
    builder.reject("from", "is {}, so the previous layer must be {}, not {}", shape.text(), gate_for(shape).text(),
                   gate.text());
  }
  // A gate with one channel is repeated, which spares devices a kernel for it.
  const ValueId gate = builder.input_shape().channels == shape.channels
                           ? builder.input()
                           : builder.append(Rearrange{shape, {{shape.channels, 0}, {shape.area(), 1}}});
  return builder.activate(builder.add(Multiply{}, {gated, gate}), settings.activation);
}

/// Multiplies each term of a shortcut by its learned weights, if it has any.
void weigh_terms(NetworkBuilder& builder, const nn::Shortcut& shortcut, std::vector<ValueId>& terms) {
  constexpr float kLeastWeight = 0.001f;
  if (shortcut.weights == nn::Shortcut::Weights::none) return;
  const int channels = builder.shape(terms.front()).channels;
  const int columns = shortcut.weights == nn::Shortcut::Weights::by_channel ? channels : 1;
  const Shape shape = {static_cast<int>(terms.size()), 1, columns};
  ValueId weights = builder.add(
      Constant{shape, builder.add_parameter({.role = ParameterTensor::Role::scale, .size = shape.size()})}, {});
  if (shortcut.normalization == nn::Shortcut::Normalization::relu)
    weights = builder.add(
        ChannelNorm{.term = ChannelNorm::Term::floored, .kappa = kShareEpsilon, .floor = kLeastWeight}, {weights});
  if (shortcut.normalization == nn::Shortcut::Normalization::softmax)
    weights = builder.add(ChannelNorm{ChannelNorm::Term::shifted_exponential, kShareEpsilon}, {weights});
  for (int row = 0; row < shape.channels; ++row) {
    ValueId& term = terms[row];
    if (builder.shape(term).channels > channels) term = builder.add(Slice{0, channels}, {term});
    const int count = builder.shape(term).channels;
    const Rearrange by_channel = {{count, 1, 1}, {{count, columns == 1 ? 0 : 1}}};
    term = builder.add(Multiply{}, {term, builder.add(by_channel, {builder.add(Slice{row, 1}, {weights})})});
  }
}

}  // namespace

ValueId nn::Route::build(NetworkBuilder& builder) const {
  const std::vector<int> layers = builder.resolve("layers", from);
  builder.summary() =
      fmt::format("{}", fmt::join(layers, ", ")) + (groups > 1 ? fmt::format(", group {} of {}", group, groups) : "");

  const Shape first = builder.shape(builder.output_of(layers.front()));
  std::vector<ValueId> parts;
  Index channels = 0;
  for (const int layer : layers) {
    const ValueId source = builder.output_of(layer);
    const Shape shape = builder.shape(source);
    if (shape.width != first.width || shape.height != first.height) {
      throw MismatchedMaps(fmt::format("{} joins layer {} ({}) to layer {} ({}), but widths and heights must agree",
                                       builder.locate("layers"), layers.front(), first.text(), layer, shape.text()));
    }
    if (shape.channels % groups != 0) {
      builder.reject("groups", "must divide the {} channels of layer {}", shape.channels, layer);
    }
    const int count = shape.channels / groups;
    channels += count;
    if (channels > kLargestTensor) builder.reject("layers", "joins more than the limit of 2^31 channels");
    parts.push_back(groups == 1 ? source : builder.add(Slice{group * count, count}, {source}));
  }
  // Only a node of its own can keep a gradient from passing.
  return parts.size() == 1 && !builder.layer().recipe.only_forward ? parts.front() : builder.add(Concatenate{}, parts);
}

ValueId nn::Shortcut::build(NetworkBuilder& builder) const {
  const std::vector<int> layers = builder.resolve("from", from);
  builder.summary() = fmt::format("{}", fmt::join(layers, ", "));
  std::vector<ValueId> terms = {builder.input()};
  for (const int layer : layers) {
    const Shape x = builder.shape(terms.front());
    const Shape y = builder.shape(terms.emplace_back(builder.output_of(layer)));
    if (x.width / y.width != x.height / y.height || y.width / x.width != y.height / x.height) {
      throw MismatchedMaps(fmt::format("{} adds layer {} ({}) to {}, but widths and heights must be in the same ratio",
                                       builder.locate("from"), layer, y.text(), x.text()));
    }
  }
  weigh_terms(builder, *this, terms);
  ValueId sum = terms.front();
  for (std::size_t i = 1; i < terms.size(); ++i)
    sum = add_shortcut(builder.network.graph, sum, terms[i], i == 1 ? alpha : 1, beta, builder.index());
  return builder.activate(sum, activation);
}

ValueId nn::ScaleChannels::build(NetworkBuilder& builder) const {
  if (by_pixel) return add_gate(builder, *this, [](Shape gated) { return Shape{1, gated.height, gated.width}; });
  return add_gate(builder, *this, [](Shape gated) { return Shape{gated.channels, 1, 1}; });
}

ValueId nn::Sam::build(NetworkBuilder& builder) const {
  return add_gate(builder, *this, [](Shape gated) { return gated; });
}

}  // namespace darkling

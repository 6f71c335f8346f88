// The feed-forward sections that own weights.
#include <cmath>

#include "formats/darknet/cfg_operators.hpp"

namespace darkling {
namespace {

using Storage = ParameterTensor::Storage;

void summarise(Layer& layer, const Window& window, bool normalises, int groups = 1) {
  layer.summary = fmt::format("{0}x{0}/{1}", window.x.size, window.x.stride);
  if (groups > 1) layer.summary += fmt::format(", {} groups", groups);
  if (normalises) layer.summary += ", batch norm";
}

Operator borrow_convolution(NetworkBuilder& builder, const ConvolutionSettings& settings, int channels, int filters) {
  const int owner = builder.reference("share_index");
  const auto found = builder.context.convolutions.find(owner);
  if (found == builder.context.convolutions.end()) {
    builder.section.reject("share_index", "refers to {}, but needs a [convolutional]",
                           builder.network.describe_layer(owner));
  }
  Operator op = found->second;
  const Convolution& theirs = op.convolution;
  if (theirs.filters != filters || theirs.groups != settings.groups || theirs.window.x.size != settings.window.x.size ||
      op.norm.has_value() != settings.normalises || channels % settings.groups != 0 ||
      builder.network.graph.parameters()[theirs.weights].size / filters / theirs.window.taps() !=
          channels / settings.groups) {
    builder.section.reject("share_index", "needs the input channels, filters, size, groups and batch_normalize of {}",
                           builder.network.describe_layer(owner));
  }
  op.convolution.window = settings.window;
  op.convolution.binary = op.takes_signs = settings.xnor;
  return op;
}

}  // namespace

ValueId read_convolutional(NetworkBuilder& builder) {
  Section& section = builder.section;
  section.refuse({"coordconv"});
  builder.refuse_in_training({"sway", "rotate", "stretch", "stretch_sway", "assisted_excitation", "grad_centr", "cbn"});
  section.ignore({"dot", "angle", "reverse", "stream", "wait_stream"});

  ConvolutionSettings settings = read_convolution_settings(section, 1);
  settings.normalises = settings.normalises || section.flag("cbn");
  summarise(builder.layer(), settings.window, settings.normalises, settings.groups);
  const std::optional<AveragePool> blur = read_antialiasing(section, settings.window);
  const int channels = builder.shape(builder.input()).channels;
  const int filters = section.integer("filters", 1, kChannelCount);
  const Storage storage = section.flag("flipped") ? Storage::transposed : Storage::plain;
  Operator op = section.has("share_index") ? borrow_convolution(builder, settings, channels, filters)
                                           : declare_convolution(builder, settings, channels, filters, storage);
  op.convolution.binary = section.flag("binary") || op.convolution.binary;
  if (op.convolution.binary) builder.layer().summary += settings.xnor ? ", xnor" : ", binary";
  builder.context.convolutions.emplace(builder.index(), op);

  const ValueId sum = apply_operator(builder, op, builder.input());
  const bool only_signs_count = section.flag("bin_output") && settings.xnor && !builder.is_referred_to();
  if (only_signs_count) section.ignore({"activation"});
  const ValueId value = only_signs_count ? sum : builder.activate(sum, "logistic");
  return blur ? builder.add(*blur, {value}) : value;
}

ValueId read_deconvolutional(NetworkBuilder& builder) {
  Section& section = builder.section;
  const int size = section.integer("size", 1, kWindowSide);
  const int stride = section.integer("stride", 1, kWindowSide);
  const int padding = section.integer("padding", 0, kWindowSide.with_zero());
  // It is a convolution over the input spread out, with the filters turned round.
  const int margin = size - 1 - (section.flag("pad") ? size / 2 : padding);
  const Slide slide = {size, 1, 1, margin, margin};
  const ConvolutionSettings settings = {.window = {slide, slide}, .normalises = section.flag("batch_normalize")};
  summarise(builder.layer(), {{}, {size, stride}}, settings.normalises);
  const Operator op = declare_convolution(builder, settings, builder.shape(builder.input()).channels,
                                          section.integer("filters", 1, kChannelCount), Storage::deconvolution);
  return builder.activate(apply_operator(builder, op, builder.add(Spread{{stride}, {stride}}, {builder.input()})),
                          "logistic");
}

ValueId read_connected(NetworkBuilder& builder) {
  const Shape input = builder.shape(builder.input());
  const Operator op = declare_connected(builder, input, builder.section.integer("output", 1, kChannelCount),
                                        builder.section.flag("batch_normalize"));
  builder.layer().summary = fmt::format("{} inputs{}", input.size(), op.norm ? ", batch norm" : "");
  return builder.activate(apply_operator(builder, op, builder.input()), "logistic");
}

/// Each position's window is laid out as a group of channels, which gives it filters of its own.
ValueId read_local(NetworkBuilder& builder) {
  Section& section = builder.section;
  const int filters = section.integer("filters", 1, kChannelCount);
  const Slide slide = {section.integer("size", 1, kWindowSide), section.integer("stride", 1, kWindowSide)};
  const int pad = section.integer("pad", 0, kWindowSide.with_zero());
  if (pad != 0 && 2 * pad + 1 != slide.size)
    section.reject("pad", "must be 0, or half of one less than size={}", slide.size);
  const Window window = {slide, slide};
  summarise(builder.layer(), window, false);

  const ValueId padded = builder.add(Spread{{1, pad, pad}, {1, pad, pad}}, {builder.input()});
  const Shape in = builder.shape(padded);
  const Shape out = window.output_shape(in, filters);
  builder.require_usable(in, out);
  const Rearrange unfold = {builder.flat(static_cast<double>(out.area()) * in.channels * window.taps()),
                            {{out.height, Index{slide.stride} * in.width},
                             {out.width, slide.stride},
                             {in.channels, in.area()},
                             {slide.size, in.width},
                             {slide.size, 1}}};
  const auto positions = static_cast<int>(out.area());
  Convolution product = {.filters = positions * filters, .groups = positions};
  product.bias = builder.add_parameter(
      {.role = ParameterTensor::Role::bias, .size = out.size(), .rows = positions, .storage = Storage::transposed});
  product.weights = builder.add_parameter({.size = unfold.shape.size() * filters, .rows = product.filters});
  const ValueId sums = builder.activate(builder.add(product, {builder.add(unfold, {padded})}), "logistic");
  return builder.add(Rearrange{out, {{filters, 1}, {positions, filters}}}, {sums});
}

ValueId read_batchnorm(NetworkBuilder& builder) {
  const int channels = builder.shape(builder.input()).channels;
  const ParameterId shift = builder.add_parameter({.role = ParameterTensor::Role::bias, .size = channels});
  return builder.add(declare_batch_norm(builder, shift, channels), {builder.input()});
}

ValueId read_implicit(NetworkBuilder& builder) {
  Section& section = builder.section;
  const Shape shape = {section.integer("filters", 128, kChannelCount), section.integer("atoms", 1, {1, kLongestSide}),
                       1};
  const float mean = section.real("mean", 0, {-1e6, 1e6});
  const float spread = section.real("std", 0.2f, {0, 1e6});
  return builder.add(
      Constant{shape, builder.add_parameter({.size = shape.size(), .initial_range = {{mean - spread, mean + spread}}})},
      {});
}

}  // namespace darkling

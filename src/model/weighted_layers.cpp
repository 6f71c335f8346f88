// The feed-forward layers that own weights.
#include <cmath>

#include "model/operators.hpp"

namespace darkling {
namespace {

using Storage = ParameterTensor::Storage;

std::string summarise(const Window& window, bool normalises, int groups = 1) {
  return fmt::format("{0}x{0}/{1}{2}{3}", window.x.size, window.x.stride,
                     groups > 1 ? fmt::format(", {} groups", groups) : "", normalises ? ", batch norm" : "");
}

Operator borrow_convolution(NetworkBuilder& builder, int owner, const ConvolutionSettings& settings, int channels,
                            int filters) {
  const auto found = builder.convolutions.find(owner);
  if (found == builder.convolutions.end()) {
    builder.reject("share_index", "refers to {}, but needs a [convolutional]", builder.network.describe_layer(owner));
  }
  Operator op = found->second;
  const Convolution& theirs = op.convolution;
  if (theirs.filters != filters || theirs.groups != settings.groups || theirs.window.x.size != settings.window.x.size ||
      op.norm.has_value() != settings.normalises || channels % settings.groups != 0 ||
      builder.network.graph.parameters()[theirs.weights].size / filters / theirs.window.taps() !=
          channels / settings.groups) {
    builder.reject("share_index", "needs the input channels, filters, size, groups and batch_normalize of {}",
                   builder.network.describe_layer(owner));
  }
  op.convolution.window = settings.window;
  op.convolution.binary = op.takes_signs = settings.xnor;
  return op;
}

}  // namespace

ValueId nn::Convolutional::build(NetworkBuilder& builder) const {
  ConvolutionSettings settings = ConvolutionSettings::of(kernel);
  builder.summary() = summarise(settings.window, settings.normalises, settings.groups);
  const std::optional<AveragePool> blur = antialias(antialiasing, settings.window);

  const int channels = builder.shape(builder.input()).channels;
  Operator op =
      shares.empty()
          ? declare_convolution(builder, settings, channels, filters, flipped ? Storage::transposed : Storage::plain)
          : borrow_convolution(builder, builder.resolve_one("share_index", shares), settings, channels, filters);
  op.convolution.binary = binary || op.convolution.binary;
  if (op.convolution.binary) builder.summary() += settings.xnor ? ", xnor" : ", binary";
  builder.convolutions.emplace(builder.index(), op);

  const ValueId sum = apply_operator(builder, op, builder.input());
  const bool only_signs_count = bin_output && settings.xnor && !builder.is_referred_to();
  const ValueId value = only_signs_count ? sum : builder.activate(sum, activation);
  return blur ? builder.add(*blur, {value}) : value;
}

ValueId nn::Deconvolutional::build(NetworkBuilder& builder) const {
  // It is a convolution over the input spread out, with the filters turned round.
  const int margin = size - 1 - (pad ? size / 2 : padding);
  const WindowAxis slide = {size, 1, 1, margin, margin};
  const ConvolutionSettings settings = {.window = {slide, slide}, .normalises = batch_norm};
  builder.summary() = summarise({{}, {size, stride}}, settings.normalises);
  const Operator op =
      declare_convolution(builder, settings, builder.shape(builder.input()).channels, filters, Storage::deconvolution);
  return builder.activate(apply_operator(builder, op, builder.add(ZeroInsert{{stride}, {stride}}, {builder.input()})),
                          activation);
}

ValueId nn::Connected::build(NetworkBuilder& builder) const {
  const Shape input = builder.shape(builder.input());
  const Operator op = declare_connected(builder, input, filters, batch_norm);
  builder.summary() = fmt::format("{} inputs{}", input.size(), op.norm ? ", batch norm" : "");
  return builder.activate(apply_operator(builder, op, builder.input()), activation);
}

// Each position's window is laid out as a group of channels, which gives it filters of its own.
ValueId nn::Local::build(NetworkBuilder& builder) const {
  if (padding != 0 && 2 * padding + 1 != size)
    builder.reject("pad", "must be 0, or half of one less than size={}", size);
  const WindowAxis slide = {size, stride};
  const Window window = {slide, slide};
  builder.summary() = summarise(window, false);

  const ValueId padded = builder.add(ZeroInsert{{1, padding, padding}, {1, padding, padding}}, {builder.input()});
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
  const ValueId sums = builder.activate(builder.add(product, {builder.add(unfold, {padded})}), activation);
  return builder.add(Rearrange{out, {{filters, 1}, {positions, filters}}}, {sums});
}

ValueId nn::BatchNorm::build(NetworkBuilder& builder) {
  const int channels = builder.shape(builder.input()).channels;
  const ParameterId shift = builder.add_parameter({.role = ParameterTensor::Role::bias, .size = channels});
  return builder.add(declare_batch_norm(builder, shift, channels), {builder.input()});
}

ValueId nn::Implicit::build(NetworkBuilder& builder) const {
  const Shape shape = {channels, atoms, 1};
  return builder.add(
      Constant{shape, builder.add_parameter({.size = shape.size(), .initial_range = {{mean - spread, mean + spread}}})},
      {});
}

}  // namespace darkling

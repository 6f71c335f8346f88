// The feed-forward layers that own weights.

#include "model/conv_block.hpp"

namespace darkling {
namespace {

using Storage = ParameterTensor::Storage;

std::string summarise(const Window& window, bool batch_norm, int groups = 1) {
  return fmt::format("{0}x{0}/{1}{2}{3}", window.x.size, window.x.stride,
                     groups > 1 ? fmt::format(", {} groups", groups) : "", batch_norm ? ", batch norm" : "");
}

ConvBlock borrow_convolution(NetworkBuilder& builder, int owner, const ConvolutionSettings& settings, int channels,
                             int filters) {
  const auto found = builder.convolutions.find(owner);
  if (found == builder.convolutions.end()) {
    builder.reject("share_index", "refers to {}, but needs a [convolutional]", builder.network.describe_layer(owner));
  }
  ConvBlock op = found->second;
  const Convolution& theirs = op.convolution;
  if (theirs.filters != filters || theirs.groups != settings.groups || theirs.window.x.size != settings.window.x.size ||
      op.norm.has_value() != settings.batch_norm || channels % settings.groups != 0 ||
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
  builder.summary() = summarise(settings.window, settings.batch_norm, settings.groups);
  const std::optional<AveragePool> blur = antialias(antialiasing, settings.window);

  const int channels = builder.input_shape().channels;
  ConvBlock op =
      shared_with.empty()
          ? declare_convolution(builder, settings, channels, filters, flipped ? Storage::transposed : Storage::plain)
          : borrow_convolution(builder, builder.resolve_one("share_index", shared_with), settings, channels, filters);
  op.convolution.binary = binary || op.convolution.binary;
  if (op.convolution.binary) builder.summary() += settings.xnor ? ", xnor" : ", binary";
  builder.convolutions.emplace(builder.index(), op);

  const ValueId sum = apply_block(builder, op, builder.input());
  const bool only_signs_count = bin_output && settings.xnor && !builder.referred_to.contains(builder.index());
  const ValueId value = only_signs_count ? sum : builder.activate(sum, activation);
  return blur ? builder.add(*blur, {value}) : value;
}

ValueId nn::Deconvolutional::build(NetworkBuilder& builder) const {
  // It is a convolution over the input spread out, with the filters turned round.
  const int margin = size - 1 - (pad ? size / 2 : padding);
  const WindowAxis axis = {size, 1, 1, margin, margin};
  const ConvolutionSettings settings = {.window = {axis, axis}, .batch_norm = batch_norm};
  builder.summary() = summarise({{}, {size, stride}}, settings.batch_norm);
  const ConvBlock op =
      declare_convolution(builder, settings, builder.input_shape().channels, filters, Storage::deconvolution);
  return builder.activate(apply_block(builder, op, builder.append(ZeroInsert{{stride}, {stride}})), activation);
}

ValueId nn::Connected::build(NetworkBuilder& builder) const {
  const Shape input = builder.input_shape();
  const ConvBlock op = declare_connected(builder, input, filters, batch_norm);
  builder.summary() = fmt::format("{} inputs{}", input.size(), op.norm ? ", batch norm" : "");
  return builder.activate(apply_block(builder, op, builder.input()), activation);
}

// Each position's window is laid out as a group of channels, which gives it filters of its own.
ValueId nn::Local::build(NetworkBuilder& builder) const {
  if (padding != 0 && 2 * padding + 1 != size)
    builder.reject("pad", "must be 0, or half of one less than size={}", size);
  const WindowAxis axis = {size, stride};
  const Window window = {axis, axis};
  builder.summary() = summarise(window, false);

  const ValueId padded = builder.append(ZeroInsert{{1, padding, padding}, {1, padding, padding}});
  const Shape in = builder.shape(padded);
  const Shape out = window.output_shape(in, filters);
  builder.require_usable(in, out);
  const Rearrange unfold = {builder.flat(static_cast<double>(out.area()) * in.channels * window.taps()),
                            {{out.height, Index{axis.stride} * in.width},
                             {out.width, axis.stride},
                             {in.channels, in.area()},
                             {axis.size, in.width},
                             {axis.size, 1}}};
  const auto positions = static_cast<int>(out.area());
  Convolution product = {.filters = positions * filters, .groups = positions};
  product.bias = builder.add_parameter(
      {.role = ParameterTensor::Role::bias, .size = out.size(), .rows = positions, .storage = Storage::transposed});
  product.weights = builder.add_parameter({.size = unfold.shape.size() * filters, .rows = product.filters});
  const ValueId sums = builder.activate(builder.add(product, {builder.add(unfold, {padded})}), activation);
  return builder.add(Rearrange{out, {{filters, 1}, {positions, filters}}}, {sums});
}

ValueId nn::BatchNorm::build(NetworkBuilder& builder) {
  const int channels = builder.input_shape().channels;
  const ParameterId shift = builder.add_parameter({.role = ParameterTensor::Role::bias, .size = channels});
  return builder.append(declare_batch_norm(builder, shift, channels));
}

ValueId nn::Implicit::build(NetworkBuilder& builder) const {
  const Shape shape = {channels, atoms, 1};
  return builder.add(
      Constant{shape, builder.add_parameter({.size = shape.size(), .initial_range = {{mean - spread, mean + spread}}})},
      {});
}

}  // namespace darkling

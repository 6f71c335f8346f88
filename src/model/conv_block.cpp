#include "model/conv_block.hpp"

#include <algorithm>

namespace darkling {
namespace {

using Role = ParameterTensor::Role;

/// Moves an axis's padding into a margin.
ZeroInsert::Axis take_margin(WindowAxis& axis) {
  const ZeroInsert::Axis margin = {1, std::max(axis.before, 0), std::max(axis.after, 0)};
  axis.before -= margin.before;
  axis.after -= margin.after;
  return margin;
}

}  // namespace

ConvolutionSettings ConvolutionSettings::of(const nn::Kernel& kernel) {
  WindowAxis axis = {.size = kernel.size, .dilation = kernel.size == 1 ? 1 : kernel.dilation};
  const int padding = kernel.pad ? kernel.size / 2 : kernel.padding;
  // Darknet dilates the padding, but leaves dilation out of the output size.
  axis.before = padding * axis.dilation;
  axis.after = 2 * padding - axis.size + axis.reach() - axis.before;
  return {window_of(axis, kernel.stride), kernel.xnor ? 1 : std::max(kernel.groups, 1), kernel.batch_norm, kernel.xnor};
}

Window window_of(WindowAxis axis, nn::Stride stride) {
  Window window = {axis, axis};
  window.x.stride = stride.x > 0 ? stride.x : stride.both;
  window.y.stride = stride.y > 0 ? stride.y : stride.both;
  return window;
}

std::optional<AveragePool> antialias(int kind, Window& window) {
  if (kind == 0) return std::nullopt;
  const auto taking_stride = [&](WindowAxis& axis) {
    const int stride = std::exchange(axis.stride, 1);
    return kind == 2 ? WindowAxis{2, stride} : WindowAxis{3, stride, 1, 1, 1};
  };
  return AveragePool{{taking_stride(window.y), taking_stride(window.x)}, kind != 2};
}

BatchNorm declare_batch_norm(NetworkBuilder& builder, ParameterId shift, int channels) {
  const auto declare = [&](Role role) { return builder.add_parameter({.role = role, .size = channels}); };
  return {shift, declare(Role::scale), declare(Role::mean), declare(Role::variance)};
}

ConvBlock declare_convolution(NetworkBuilder& builder, const ConvolutionSettings& settings, int channels, int filters,
                              ParameterTensor::Storage storage) {
  if (channels % settings.groups != 0) builder.reject("groups", "must divide the {} input channels", channels);
  if (filters % settings.groups != 0) builder.reject("groups", "must divide the {} filters", filters);
  ConvBlock op = {.convolution = {.window = settings.window,
                                  .filters = filters,
                                  .groups = settings.groups,
                                  .binary = settings.xnor},
                  .takes_signs = settings.xnor};
  const auto declare_weights = [&] {
    const double taps = 1.0 * settings.window.y.size * settings.window.x.size;
    const double size = taps * filters * channels / settings.groups;
    return builder.add_parameter({.role = Role::weights,
                                  .size = static_cast<Index>(std::min(size, 0x1p62)),
                                  .rows = filters,
                                  .taps = static_cast<int>(std::min(taps, 0x1p30)),
                                  .storage = storage});
  };
  // With batch norm, the stored bias is the norm's shift. Only a connected layer has its weights before the norm's.
  const bool is_connected = storage == ParameterTensor::Storage::connected;
  const ParameterId bias = builder.add_parameter({.role = Role::bias, .size = filters});
  if (is_connected) op.convolution.weights = declare_weights();
  if (settings.batch_norm) {
    op.norm = declare_batch_norm(builder, bias, filters);
  } else {
    op.convolution.bias = bias;
  }
  if (!is_connected) op.convolution.weights = declare_weights();
  return op;
}

ConvBlock declare_connected(NetworkBuilder& builder, Shape input, int outputs, bool batch_norm) {
  // A stride of the window's own size tells devices that no two windows overlap.
  const Window whole = {{input.height, input.height}, {input.width, input.width}};
  return declare_convolution(builder, {whole, 1, batch_norm}, input.channels, outputs,
                             ParameterTensor::Storage::connected);
}

ValueId convolve(NetworkBuilder& builder, const ConvBlock& op, ValueId input) {
  Convolution convolution = op.convolution;
  if (op.takes_signs) {
    // Padding first makes the border −1, as Darknet's packed bits do.
    if (!convolution.window.is_identity())
      input = builder.add(ZeroInsert{take_margin(convolution.window.y), take_margin(convolution.window.x)}, {input});
    input = builder.activate(input, Activation::sign);
  }
  return builder.add(convolution, {input});
}

ValueId norm_and_activate(NetworkBuilder& builder, const ConvBlock& op, ValueId sum) {
  return builder.activate(op.norm ? builder.add(*op.norm, {sum}) : sum, op.activation);
}

}  // namespace darkling

#include "model/operators.hpp"

#include <algorithm>

namespace darkling {
namespace {

using Role = ParameterTensor::Role;

ParameterId declare_weights(NetworkBuilder& builder, const Convolution& convolution, int channels,
                            ParameterTensor::Storage storage) {
  const double taps = 1.0 * convolution.window.y.size * convolution.window.x.size;
  const double size = taps * convolution.filters * channels / convolution.groups;
  return builder.add_parameter({.role = Role::weights,
                                .size = static_cast<Index>(std::min(size, 0x1p62)),
                                .rows = convolution.filters,
                                .taps = static_cast<int>(std::min(taps, 0x1p30)),
                                .storage = storage});
}

/// Moves a slide's padding into a margin.
ZeroInsert::Axis take_margin(WindowAxis& slide) {
  const ZeroInsert::Axis margin = {1, std::max(slide.before, 0), std::max(slide.after, 0)};
  slide.before -= margin.before;
  slide.after -= margin.after;
  return margin;
}

}  // namespace

ConvolutionSettings ConvolutionSettings::of(const nn::Kernel& kernel) {
  WindowAxis slide = {.size = kernel.size, .dilation = kernel.size == 1 ? 1 : kernel.dilation};
  const int padding = kernel.pad ? kernel.size / 2 : kernel.padding;
  // Darknet dilates the padding, but leaves dilation out of the output size.
  slide.before = padding * slide.dilation;
  slide.after = 2 * padding - slide.size + slide.reach() - slide.before;
  return {window_of(slide, kernel.stride), kernel.xnor ? 1 : std::max(kernel.groups, 1), kernel.batch_norm,
          kernel.xnor};
}

Window window_of(WindowAxis slide, nn::Stride stride) {
  Window window = {slide, slide};
  window.x.stride = stride.x > 0 ? stride.x : stride.both;
  window.y.stride = stride.y > 0 ? stride.y : stride.both;
  return window;
}

std::optional<AveragePool> antialias(int kind, Window& window) {
  if (kind == 0) return std::nullopt;
  const auto taking_stride = [&](WindowAxis& slide) {
    const int stride = std::exchange(slide.stride, 1);
    return kind == 2 ? WindowAxis{2, stride} : WindowAxis{3, stride, 1, 1, 1};
  };
  return AveragePool{{taking_stride(window.y), taking_stride(window.x)}, kind != 2};
}

BatchNorm declare_batch_norm(NetworkBuilder& builder, ParameterId shift, int channels) {
  const auto declare = [&](Role role) { return builder.add_parameter({.role = role, .size = channels}); };
  return {shift, declare(Role::scale), declare(Role::mean), declare(Role::variance)};
}

Operator declare_convolution(NetworkBuilder& builder, const ConvolutionSettings& settings, int channels, int filters,
                             ParameterTensor::Storage storage) {
  if (channels % settings.groups != 0) builder.reject("groups", "must divide the {} input channels", channels);
  if (filters % settings.groups != 0) builder.reject("groups", "must divide the {} filters", filters);
  Operator op = {.convolution = {.window = settings.window,
                                 .filters = filters,
                                 .groups = settings.groups,
                                 .binary = settings.xnor},
                 .takes_signs = settings.xnor};
  // With batch norm, the stored bias is the norm's shift.
  const ParameterId bias = builder.add_parameter({.role = Role::bias, .size = filters});
  if (settings.normalises) {
    op.norm = declare_batch_norm(builder, bias, filters);
  } else {
    op.convolution.bias = bias;
  }
  op.convolution.weights = declare_weights(builder, op.convolution, channels, storage);
  return op;
}

Operator declare_connected(NetworkBuilder& builder, Shape input, int outputs, bool normalises) {
  // A stride of the window's own size tells devices that no two windows overlap.
  Operator op = {
      .convolution = {.window = {{input.height, input.height}, {input.width, input.width}}, .filters = outputs}};
  const ParameterId bias = builder.add_parameter({.role = Role::bias, .size = outputs});
  op.convolution.weights =
      declare_weights(builder, op.convolution, input.channels, ParameterTensor::Storage::connected);
  if (normalises) {
    op.norm = declare_batch_norm(builder, bias, outputs);
  } else {
    op.convolution.bias = bias;
  }
  return op;
}

ValueId weigh(NetworkBuilder& builder, const Operator& op, ValueId input) {
  Convolution convolution = op.convolution;
  if (op.takes_signs) {
    // Padding first makes the border −1, as Darknet's packed bits do.
    if (!convolution.window.is_identity())
      input = builder.add(ZeroInsert{take_margin(convolution.window.y), take_margin(convolution.window.x)}, {input});
    input = builder.activate(input, Activation::sign);
  }
  return builder.add(convolution, {input});
}

ValueId finish(NetworkBuilder& builder, const Operator& op, ValueId sum) {
  return builder.activate(op.norm ? builder.add(*op.norm, {sum}) : sum, op.activation);
}

}  // namespace darkling

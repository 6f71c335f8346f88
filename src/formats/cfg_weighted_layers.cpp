// The sections that own weights. Parameters are declared in the order of a .weights file.
#include "formats/cfg_builder.hpp"

namespace darkling {
namespace {

using Role = ParameterTensor::Role;

BatchNorm declare_batch_norm(NetworkBuilder& builder, ParameterId shift, int channels) {
  return {shift, builder.add_parameter(Role::scale, channels), builder.add_parameter(Role::mean, channels),
          builder.add_parameter(Role::variance, channels)};
}

ParameterId declare_weights(NetworkBuilder& builder, const Convolution& convolution, int channels) {
  const double size =
      1.0 * convolution.filters * channels / convolution.groups * convolution.window.y.size * convolution.window.x.size;
  return builder.add_parameter(Role::weights, static_cast<Index>(std::min(size, 0x1p62)), convolution.filters);
}

/// With batch norm, the stored bias is the norm's shift.
ValueId add_weighted(NetworkBuilder& builder, Convolution convolution, ParameterId bias,
                     std::optional<BatchNorm> norm) {
  if (!norm) convolution.bias = bias;
  ValueId value = builder.add(convolution, {builder.input()});
  if (norm) {
    value = builder.add(*norm, {value});
    builder.layer().summary += ", batch norm";
  }
  return builder.activate(value, "logistic");
}

Window read_window(Section& section) {
  Slide slide;
  slide.size = section.integer("size", 1, kWindowSide);
  slide.dilation = section.integer("dilation", 1, kWindowSide);
  if (slide.size == 1) slide.dilation = 1;
  int padding = section.integer("padding", 0, kWindowSide.with_zero());
  if (section.flag("pad")) padding = slide.size / 2;
  // Darknet dilates the padding, but leaves dilation out of the output size.
  slide.before = padding * slide.dilation;
  slide.after = 2 * padding - slide.size + slide.reach() - slide.before;
  Window window = {slide, slide};
  read_strides(section, window);
  return window;
}

}  // namespace

ValueId read_convolutional(NetworkBuilder& builder) {
  Section& section = builder.section;
  section.refuse({"antialiasing", "xnor", "binary", "bin_output", "coordconv"});
  if (section.has("share_index")) section.reject("share_index", "is not supported");
  builder.refuse_in_training({"sway", "rotate", "stretch", "stretch_sway", "assisted_excitation", "grad_centr", "cbn"});
  section.ignore({"dot", "angle", "reverse", "stream", "wait_stream"});

  const int channels = builder.shape(builder.input()).channels;
  Convolution convolution = {.window = read_window(section),
                             .filters = section.integer("filters", 1, kChannelCount),
                             .groups = std::max(1, section.integer("groups", 1, kChannelCount.with_zero()))};
  if (channels % convolution.groups != 0) section.reject("groups", "must divide the {} input channels", channels);
  if (convolution.filters % convolution.groups != 0) {
    section.reject("groups", "must divide the {} filters", convolution.filters);
  }
  builder.layer().stored_transposed = section.flag("flipped");
  builder.layer().summary = fmt::format("{0}x{0}/{1}", convolution.window.x.size, convolution.window.x.stride);
  if (convolution.groups > 1) builder.layer().summary += fmt::format(", {} groups", convolution.groups);

  const ParameterId bias = builder.add_parameter(Role::bias, convolution.filters);
  std::optional<BatchNorm> norm;
  if (section.flag("batch_normalize") || section.flag("cbn"))
    norm = declare_batch_norm(builder, bias, convolution.filters);
  convolution.weights = declare_weights(builder, convolution, channels);
  return add_weighted(builder, convolution, bias, norm);
}

ValueId read_connected(NetworkBuilder& builder) {
  const Shape input = builder.shape(builder.input());
  // A stride of the window's own size tells devices that no two windows overlap.
  Convolution convolution = {.window = {{input.height, input.height}, {input.width, input.width}},
                             .filters = builder.section.integer("output", 1, kChannelCount)};
  builder.layer().summary = fmt::format("{} inputs", input.size());

  const ParameterId bias = builder.add_parameter(Role::bias, convolution.filters);
  convolution.weights = declare_weights(builder, convolution, input.channels);
  std::optional<BatchNorm> norm;
  if (builder.section.flag("batch_normalize")) norm = declare_batch_norm(builder, bias, convolution.filters);
  return add_weighted(builder, convolution, bias, norm);
}

}  // namespace darkling

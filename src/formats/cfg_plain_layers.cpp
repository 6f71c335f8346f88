// The sections that pool, join and rearrange.
#include "base/text.hpp"
#include "formats/cfg_builder.hpp"

namespace darkling {
namespace {

std::string list_layers(const std::vector<int>& layers) {
  std::vector<std::string> numbers(layers.size());
  std::ranges::transform(layers, numbers.begin(), [](int layer) { return std::to_string(layer); });
  return join(numbers, ", ");
}

/// Multiplies the layer in `from` by the previous one, which must have the shape that `gate_for` gives.
ValueId add_gate(NetworkBuilder& builder, Shape (*gate_for)(Shape gated)) {
  const std::vector<int> layers = builder.references("from");
  if (layers.size() != 1) builder.section.reject("from", "lists {} layers, but takes one", layers.size());
  builder.layer().summary = list_layers(layers);
  const ValueId gated = builder.output_of(layers.front());
  if (const Shape gate = builder.shape(builder.input()); gate != gate_for(builder.shape(gated))) {
    builder.section.reject("from", "is {}, so the previous layer must be {}, not {}", builder.shape(gated).text(),
                           gate_for(builder.shape(gated)).text(), gate.text());
  }
  return builder.activate(builder.add(Multiply{}, {gated, builder.input()}), "linear");
}

}  // namespace

ValueId read_maxpool(NetworkBuilder& builder) {
  Section& section = builder.section;
  section.refuse({"antialiasing", "maxpool_depth", "maxpool_zero_nonmax"});
  section.ignore({"out_channels"});
  Slide slide;
  slide.size = section.integer("size", section.integer("stride", 1, kWindowSide), kWindowSide);
  const int padding = section.integer("padding", slide.size - 1, kWindowSide.with_zero());
  slide.before = padding / 2;
  slide.after = padding - slide.before;
  if (slide.after >= slide.size) {
    section.reject("padding", "leaves windows wholly outside the picture; at most {} fits", 2 * (slide.size - 1));
  }
  Window window = {slide, slide};
  read_strides(section, window);
  builder.layer().summary = fmt::format("{0}x{0}/{1}", slide.size, window.x.stride);
  return builder.add(MaxPool{window}, {builder.input()});
}

ValueId read_avgpool(NetworkBuilder& builder) { return builder.add(GlobalAverage{}, {builder.input()}); }

ValueId read_route(NetworkBuilder& builder) {
  Section& section = builder.section;
  section.ignore({"stream", "wait_stream"});
  builder.refuse_in_training({"onlyforward"});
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
  return parts.size() == 1 ? parts.front() : builder.add(Concatenate{}, parts);
}

ValueId read_shortcut(NetworkBuilder& builder) {
  Section& section = builder.section;
  if (section.word("weights_type", "none") != "none") section.reject("weights_type", "is not supported");
  section.ignore({"weights_normalization"});
  const std::vector<int> layers = builder.references("from");
  builder.layer().summary = list_layers(layers);

  Add add = {section.real("alpha", 1), section.real("beta", 1)};
  ValueId sum = builder.input();
  for (const int layer : layers) {
    const Shape x = builder.shape(sum);
    const Shape y = builder.shape(builder.output_of(layer));
    if (x.width / y.width != x.height / y.height || y.width / x.width != y.height / x.height) {
      throw MismatchedMaps(fmt::format("{} adds layer {} ({}) to {}, but widths and heights must be in the same ratio",
                                       section.locate("from"), layer, y.text(), x.text()));
    }
    sum = builder.add(add, {sum, builder.output_of(layer)});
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

ValueId read_upsample(NetworkBuilder& builder) {
  const int stride = builder.section.integer("stride", 2, {-kWindowSide.high, kWindowSide.high});
  const float scale = builder.section.real("scale", 1);
  if (stride == 0) builder.section.reject("stride", "must be above 0 to enlarge, or below 0 to shrink");
  builder.layer().summary = fmt::format("{}x", stride);
  if (stride < 0) return builder.add(Downsample{-stride, scale}, {builder.input()});
  return builder.add(Upsample{stride, scale}, {builder.input()});
}

ValueId read_dropout(NetworkBuilder& builder) {
  builder.refuse_in_training({"dropblock"});
  builder.section.ignore({"dropblock_size_abs", "dropblock_size_rel"});
  const float probability = builder.section.real("probability", 0.2f, {0, 0.9999});
  builder.layer().summary = fmt::format("{}", probability);
  const ValueId dropped = builder.add(Dropout{probability}, {builder.input()});
  // Darknet drops in place, so later references to the previous layer see the dropped values.
  if (builder.index() > 0) builder.network.layers[builder.index() - 1].output = dropped;
  return dropped;
}

ValueId read_crop(NetworkBuilder& builder) {
  Section& section = builder.section;
  // Darknet's CPU path ignores these too.
  section.ignore({"angle", "saturation", "exposure", "shift"});
  const Shape input = builder.shape(builder.input());
  return builder.add(
      Crop{section.integer("crop_height", 1, {1, 1.0 * input.height}),
           section.integer("crop_width", 1, {1, 1.0 * input.width}), section.flag("flip"), !section.flag("noadjust")},
      {builder.input()});
}

}  // namespace darkling

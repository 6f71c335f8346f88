// The sections that pool, rearrange and normalise.
#include "formats/darknet/cfg_builder.hpp"

namespace darkling {
namespace {

Window read_pool_window(NetworkBuilder& builder) {
  Section& section = builder.section;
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
  return window;
}

/// The channels that compete are laid side by side, and pooled along the row.
ValueId add_depth_pool(NetworkBuilder& builder) {
  const Shape in = builder.shape(builder.input());
  const int channels = builder.section.integer("out_channels", 1, {1, 1.0 * in.channels});
  const int rivals = divide_up(in.channels, channels);
  if (Index{in.width} * rivals > kLongestSide)
    builder.section.reject("maxpool_depth", "compares {} values in a row, over the limit of {}",
                           Index{in.width} * rivals, kLongestSide);
  ValueId padded = builder.input();
  // Repeats of earlier rivals fill up the last round.
  if (const int rest = in.channels % channels; rest > 0)
    padded = builder.add(Concatenate{}, {padded, builder.add(Slice{rest, channels - rest}, {padded})});
  builder.layer().summary = fmt::format("over {} channels", rivals);
  const Rearrange side_by_side = {{channels, in.height, in.width * rivals},
                                  {{channels * in.area(), 1}, {rivals, channels * in.area()}}};
  return builder.add(MaxPool{{{}, {rivals, rivals}}}, {builder.add(side_by_side, {padded})});
}

/// Darknet's two reorgs share their index arithmetic, but apply it to the input's shape or to the output's. Only
/// [reorg3d] and the reverse of [reorg] truly move blocks of pixels; YOLOv2's weights depend on the scramble.
ValueId add_reorg(NetworkBuilder& builder, bool by_output) {
  Section& section = builder.section;
  const int s = section.integer("stride", 1, kWindowSide);
  const bool reverse = section.flag("reverse");
  const Shape in = builder.shape(builder.input());
  builder.layer().summary = fmt::format("{}{}", reverse ? "x" : "/", s);
  if (!reverse && (in.width % s != 0 || in.height % s != 0)) {
    throw MismatchedMaps(
        fmt::format("{} must divide the width and height of its {} input", section.locate("stride"), in.text()));
  }
  const int multiple = (reverse || !by_output ? s * s : 1);
  if (in.channels % multiple != 0 || (reverse && by_output && in.channels / multiple % multiple != 0)) {
    section.reject("stride", "needs channels in multiples of {}, not {}",
                   reverse && by_output ? square(Index{multiple}) : multiple, in.channels);
  }
  const Shape out = reverse ? Shape{in.channels / (s * s), in.height * s, in.width * s}
                            : Shape{in.channels * s * s, in.height / s, in.width / s};
  if (!by_output && section.flag("flatten")) {
    const Rearrange::Loop cells = {in.area(), reverse ? in.channels : 1};
    const Rearrange::Loop channels = {in.channels, reverse ? 1 : in.area()};
    return builder.add(Rearrange{out, reverse ? std::vector{channels, cells} : std::vector{cells, channels}},
                       {builder.input()});
  }
  const Shape basis = by_output ? out : in;
  const Index q = basis.channels / (s * s);
  const Index h = basis.height;
  const Index w = basis.width;
  const Rearrange gather = {out, {{s, w * s}, {s, 1}, {q, h * w * s * s}, {h, w * s * s}, {w, s}}};
  const Rearrange scatter = {out, {{q, h * w}, {h, w}, {s, s * q * h * w}, {w, 1}, {s, q * h * w}}};
  return builder.add(reverse ? scatter : gather, {builder.input()});
}

}  // namespace

ValueId read_maxpool(NetworkBuilder& builder) {
  builder.section.refuse({"maxpool_zero_nonmax"});
  builder.section.ignore({"out_channels"});
  Window window = read_pool_window(builder);
  const std::optional<AveragePool> blur = read_antialiasing(builder.section, window);
  const ValueId pooled =
      builder.section.flag("maxpool_depth") ? add_depth_pool(builder) : builder.add(MaxPool{window}, {builder.input()});
  return blur ? builder.add(*blur, {pooled}) : pooled;
}

ValueId read_local_avgpool(NetworkBuilder& builder) {
  return builder.add(AveragePool{read_pool_window(builder)}, {builder.input()});
}

ValueId read_avgpool(NetworkBuilder& builder) { return builder.add(GlobalAverage{}, {builder.input()}); }

ValueId read_upsample(NetworkBuilder& builder) {
  const int stride = builder.section.integer("stride", 2, {-kWindowSide.high, kWindowSide.high});
  const float scale = builder.section.real("scale", 1);
  if (stride == 0) builder.section.reject("stride", "must be above 0 to enlarge, or below 0 to shrink");
  builder.layer().summary = fmt::format("{}x", stride);
  if (stride < 0) return builder.add(Downsample{-stride, scale}, {builder.input()});
  return builder.add(Upsample{stride, scale}, {builder.input()});
}

ValueId read_reorg(NetworkBuilder& builder) {
  const int extra = builder.section.integer("extra", 0, kChannelCount.with_zero());
  if (extra == 0 || builder.section.flag("flatten")) return add_reorg(builder, false);
  builder.section.ignore({"stride", "reverse"});
  const Index size = builder.shape(builder.input()).size();
  return builder.add(Rearrange{builder.flat(static_cast<double>(size + extra)), {{size, 1}}}, {builder.input()});
}

ValueId read_reorg3d(NetworkBuilder& builder) { return add_reorg(builder, true); }

ValueId read_activation(NetworkBuilder& builder) { return builder.activate(builder.input(), "linear"); }

ValueId read_empty(NetworkBuilder& builder) { return builder.input(); }

ValueId read_l2norm(NetworkBuilder& builder) { return builder.add(ChannelNorm{.beta = 0.5f}, {builder.input()}); }

ValueId read_normalization(NetworkBuilder& builder) {
  Section& section = builder.section;
  const int size = section.integer("size", 5, kWindowSide);
  ChannelNorm norm = {.kappa = section.real("kappa", 1),
                      .alpha = section.real("alpha", 0.0001f),
                      .beta = section.real("beta", 0.75f),
                      .before = (size - 1) / 2,
                      .after = size / 2};
  // Darknet's running sum never takes in this channel, yet later takes it out. Trained weights rely on that.
  if (size / 2 < builder.shape(builder.input()).channels) norm.omitted = size / 2;
  return builder.add(norm, {builder.input()});
}

ValueId read_dropout(NetworkBuilder& builder) {
  Section& section = builder.section;
  const float probability = section.real("probability", 0.2f, {0, 0.9999});
  const Shape input = builder.shape(builder.input());
  float side =
      section.real("dropblock_size_rel", 0, kFraction) * static_cast<float>(std::min(input.height, input.width));
  if (const float fixed = section.real("dropblock_size_abs", 0, {0, kLongestSide}); fixed > 0) side = fixed;
  const bool in_blocks = section.flag("dropblock");
  builder.layer().summary = fmt::format("{}{}", probability, in_blocks ? ", in blocks" : "");
  const ValueId dropped =
      builder.add(in_blocks ? Op(DropBlock{probability, side > 0 ? side : DropBlock().side}) : Dropout{probability},
                  {builder.input()});
  // Darknet drops in place, so later references to the previous layer see the dropped values.
  if (builder.index() > 0) builder.network.layers[builder.index() - 1].output = dropped;
  return dropped;
}

ValueId read_crop(NetworkBuilder& builder) {
  Section& section = builder.section;
  const Shape input = builder.shape(builder.input());
  return builder.add(
      Crop{section.integer("crop_height", 1, {1, 1.0 * input.height}),
           section.integer("crop_width", 1, {1, 1.0 * input.width}), section.flag("flip"), !section.flag("noadjust"),
           section.real("angle", 0, {-360, 360}), section.real("saturation", 1, kFactor),
           section.real("exposure", 1, kFactor), section.real("shift", 0)},
      {builder.input()});
}

}  // namespace darkling

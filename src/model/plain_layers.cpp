// The layers that pool, rearrange and normalise.
#include "model/conv_block.hpp"

namespace darkling {
namespace {

Window pool_window(NetworkBuilder& builder, const nn::PoolWindow& pool) {
  WindowAxis axis = {pool.size.value_or(pool.stride.both)};
  const int padding = pool.padding.value_or(axis.size - 1);
  axis.before = padding / 2;
  axis.after = padding - axis.before;
  if (axis.after >= axis.size) {
    builder.reject("padding", "leaves windows wholly outside the picture; at most {} fits", 2 * (axis.size - 1));
  }
  const Window window = window_of(axis, pool.stride);
  builder.summary() = fmt::format("{0}x{0}/{1}", axis.size, window.x.stride);
  return window;
}

/// The channels that compete are laid side by side, and pooled along the row.
ValueId add_depth_pool(NetworkBuilder& builder, int channels) {
  const Shape in = builder.input_shape();
  if (channels < 1 || channels > in.channels) builder.reject("out_channels", "must be from 1 to {}", in.channels);
  const int rivals = divide_up(in.channels, channels);
  if (Index{in.width} * rivals > kLongestSide)
    builder.reject("maxpool_depth", "compares {} values in a row, over the limit of {}", Index{in.width} * rivals,
                   kLongestSide);
  ValueId padded = builder.input();
  // Repeats of earlier rivals fill up the last round.
  if (const int rest = in.channels % channels; rest > 0)
    padded = builder.add(Concatenate{}, {padded, builder.add(Slice{rest, channels - rest}, {padded})});
  builder.summary() = fmt::format("over {} channels", rivals);
  const Rearrange side_by_side = {{channels, in.height, in.width * rivals},
                                  {{channels * in.area(), 1}, {rivals, channels * in.area()}}};
  return builder.add(MaxPool{{{}, {rivals, rivals}}}, {builder.add(side_by_side, {padded})});
}

/// Darknet's two reorgs share their index arithmetic, but apply it to the input's shape or to the output's. Only
/// [reorg3d] and the reverse of [reorg] truly move blocks of pixels; YOLOv2's weights depend on the scramble.
ValueId add_reorg(NetworkBuilder& builder, const nn::Reorg3d& reorg, bool by_output, bool flatten) {
  const auto [s, reverse] = reorg;
  const Shape in = builder.input_shape();
  builder.summary() = fmt::format("{}{}", reverse ? "x" : "/", s);
  if (!reverse && (in.width % s != 0 || in.height % s != 0)) {
    throw MismatchedMaps(
        fmt::format("{} must divide the width and height of its {} input", builder.locate("stride"), in.text()));
  }
  const int multiple = (reverse || !by_output ? s * s : 1);
  if (in.channels % multiple != 0 || (reverse && by_output && in.channels / multiple % multiple != 0)) {
    builder.reject("stride", "needs channels in multiples of {}, not {}",
                   reverse && by_output ? square(Index{multiple}) : multiple, in.channels);
  }
  const Shape out = reverse ? Shape{in.channels / (s * s), in.height * s, in.width * s}
                            : Shape{in.channels * s * s, in.height / s, in.width / s};
  if (flatten) {
    const Rearrange::Loop cells = {in.area(), reverse ? in.channels : 1};
    const Rearrange::Loop channels = {in.channels, reverse ? 1 : in.area()};
    return builder.append(Rearrange{out, reverse ? std::vector{channels, cells} : std::vector{cells, channels}});
  }
  const Shape basis = by_output ? out : in;
  const Index q = basis.channels / (s * s);
  const Index h = basis.height;
  const Index w = basis.width;
  const Rearrange gather = {out, {{s, w * s}, {s, 1}, {q, h * w * s * s}, {h, w * s * s}, {w, s}}};
  const Rearrange scatter = {out, {{q, h * w}, {h, w}, {s, s * q * h * w}, {w, 1}, {s, q * h * w}}};
  return builder.append(reverse ? scatter : gather);
}

}  // namespace

ValueId nn::Maxpool::build(NetworkBuilder& builder) const {
  Window pool = pool_window(builder, window);
  const std::optional<AveragePool> blur = antialias(antialiasing, pool);
  const ValueId pooled = over_channels ? add_depth_pool(builder, out_channels) : builder.append(MaxPool{pool});
  return blur ? builder.add(*blur, {pooled}) : pooled;
}

ValueId nn::LocalAvgpool::build(NetworkBuilder& builder) const {
  return builder.append(AveragePool{pool_window(builder, window)});
}

ValueId nn::Avgpool::build(NetworkBuilder& builder) { return builder.append(GlobalAverage{}); }

ValueId nn::Upsample::build(NetworkBuilder& builder) const {
  if (stride == 0) builder.reject("stride", "must be above 0 to enlarge, or below 0 to shrink");
  builder.summary() = fmt::format("{}x", stride);
  return builder.append(stride < 0 ? Op(Downsample{-stride, scale}) : darkling::Upsample{stride, scale});
}

ValueId nn::Reorg::build(NetworkBuilder& builder) const {
  if (extra == 0 || flatten) return add_reorg(builder, *this, false, flatten);
  const Index size = builder.input_shape().size();
  return builder.append(Rearrange{builder.flat(static_cast<double>(size + extra)), {{size, 1}}});
}

ValueId nn::Reorg3d::build(NetworkBuilder& builder) const { return add_reorg(builder, *this, true, false); }

ValueId nn::Activate::build(NetworkBuilder& builder) const { return builder.activate(builder.input(), activation); }

ValueId nn::Empty::build(NetworkBuilder& builder) { return builder.input(); }

ValueId nn::L2Norm::build(NetworkBuilder& builder) { return builder.append(ChannelNorm{.beta = 0.5f}); }

ValueId nn::LocalResponseNorm::build(NetworkBuilder& builder) const {
  ChannelNorm norm = {.kappa = kappa, .alpha = alpha, .beta = beta, .before = (size - 1) / 2, .after = size / 2};
  // Darknet's running sum never takes in this channel, yet later takes it out. Trained weights rely on that.
  if (size / 2 < builder.input_shape().channels) norm.omitted = size / 2;
  return builder.append(norm);
}

ValueId nn::Dropout::build(NetworkBuilder& builder) const {
  const Shape input = builder.input_shape();
  const float side =
      block_side > 0 ? block_side : block_share * static_cast<float>(std::min(input.height, input.width));
  builder.summary() = fmt::format("{}{}", probability, in_blocks ? ", in blocks" : "");
  const ValueId dropped = builder.append(in_blocks ? Op(DropBlock{probability, side > 0 ? side : DropBlock().side})
                                                   : darkling::Dropout{probability});
  // Darknet drops in place, so later references to the previous layer see the dropped values.
  if (builder.index() > 0) builder.network.built[builder.index() - 1].output = dropped;
  return dropped;
}

ValueId nn::Crop::build(NetworkBuilder& builder) const {
  const Shape input = builder.input_shape();
  if (op.height > input.height) builder.reject("crop_height", "must be from 1 to {}", input.height);
  if (op.width > input.width) builder.reject("crop_width", "must be from 1 to {}", input.width);
  return builder.append(op);
}

}  // namespace darkling

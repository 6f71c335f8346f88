// Convolutions and pools, along one or two axes.
#include "formats/onnx/reader/call.hpp"
#include "formats/onnx/reader/convolving.hpp"
#include "formats/onnx/reader/moves.hpp"

namespace darkling::onnx::reader {
namespace {

int small(Index value, Index least = 1) {
  constexpr Index kLargest = 1 << 14;
  if (value < least || value > kLargest)
    fail("has {} as a size, stride, dilation, padding or count of groups; expected {} to {}", value, least, kLargest);
  return static_cast<int>(value);
}

/// The tensor that a window slides over. With one axis to slide along, it is a single row.
class Sliding {
 public:
  explicit Sliding(const Call& call) : call_(call), x_(call.traced(0)) {
    if (x_.rank() != 3 && x_.rank() != 4)
      fail("slides over {}, but only one or two axes are supported", text_of(x_.shape));
  }

  const Array& tensor() const { return x_; }
  int side(int axis) const { return axis < 2 - axes() ? 1 : static_cast<int>(x_.shape[x_.rank() - 2 + axis]); }

  /// Of a list with `groups` values for each axis, where axis 0 is down and 1 across.
  Index entry(const std::optional<Dims>& list, int axis, Index otherwise, int group = 0) const {
    return list && axis >= 2 - axes() ? list->at(group * axes() + axis - (2 - axes())) : otherwise;
  }

  WindowAxis slide(int axis, const Dims& kernel) const {
    const auto own = [&](const char* key, int least, int group = 0) {
      return small(entry(call_.list(key), axis, least, group), least);
    };
    WindowAxis slide = {small(entry(kernel, axis, 1)), own("strides", 1), own("dilations", 1), own("pads", 0),
                        own("pads", 0, 1)};
    if (pads_to_same())
      share_padding(slide,
                    std::max((divide_up(side(axis), slide.stride) - 1) * slide.stride + slide.reach() - side(axis), 0));
    return slide;
  }

  bool pads_to_same() const { return call_.text("auto_pad", "").starts_with("SAME"); }
  void share_padding(WindowAxis& slide, int total) const {
    slide.before = std::max(call_.text("auto_pad", "") == "SAME_UPPER" ? total / 2 : total - total / 2, 0);
    slide.after = total - slide.before;
  }

  /// With `ceil_mode`, a last window may start inside and end beyond the padding.
  WindowAxis pool_slide(int axis) const {
    WindowAxis own = slide(axis, call_.list("kernel_shape").value_or(Dims()));
    const int next = own.outputs(side(axis)) * own.stride;
    const int missing = next + own.reach() - (own.before + side(axis) + own.after);
    if (call_.integer("ceil_mode", 0) != 0 && missing < own.stride && next < own.before + side(axis))
      own.after += missing;
    return own;
  }

  /// The samples of a batch count as more channels.
  ValueId value(ChannelOrder* order = nullptr) const {
    return x_.traced->tracer->materialise(*x_.traced, {static_cast<int>(x_.outer(2)), side(0), side(1)}, order);
  }

  Array result(ValueId value) const {
    const Shape out = call_.tracer->graph[value].shape;
    Dims shape = {x_.shape[0], out.channels / x_.shape[0], out.height, out.width};
    if (axes() == 1) shape.erase(shape.begin() + 2);
    return call_.tracer->tensor(value, shape);
  }

  Filters filters() const {
    const Array& weights = call_[1];
    if (weights.rank() != x_.rank())
      fail("its weights of {} do not fit its input of {}", text_of(weights.shape), text_of(x_.shape));
    const Dims kernel(weights.shape.begin() + 2, weights.shape.end());
    Filters all = {weights,
                   call_.has(2) ? &call_[2] : nullptr,
                   {slide(0, kernel), slide(1, kernel)},
                   small(call_.integer("group", 1))};
    if (x_.shape[0] > 1 && (!all.window.is_identity() || call_.op.type != "Conv"))
      fail("gets {} pictures for each sample, but only one is supported", x_.shape[0]);
    return all;
  }

 private:
  int axes() const { return x_.rank() - 2; }

  const Call& call_;
  Array x_;
};

Array conv(const Call& call) {
  const Sliding in(call);
  const Filters filters = in.filters();
  if (filters.window.is_identity()) return convolve_along(in.tensor(), 1, filters);
  ChannelOrder order;
  const ValueId input = in.value(filters.groups == 1 ? &order : nullptr);
  return in.result(convolve(*call.tracer, input, filters, order));
}

/// Where the windows tile the result, each pixel gives a block of it by itself.
Array enlarge_by_blocks(const Sliding& in, const Filters& filters) {
  const Index down = filters.window.y.size;
  const Index across = filters.window.x.size;
  const Dims& stored = filters.weights.shape;
  const Array weights = reshaped(transposed(filters.weights, {2, 3, 1, 0}), {down * across * stored[1], stored[0]});
  const Array bias = filters.bias != nullptr ? expanded(*filters.bias, {down * across, stored[1]}) : Array();
  const Array blocks = convolve_along(in.tensor(), 1, {weights, filters.bias != nullptr ? &bias : nullptr});
  return reshaped(transposed(reshaped(blocks, {down, across, stored[1], in.side(0), in.side(1)}), {2, 3, 0, 4, 1}),
                  {1, stored[1], down * in.side(0), across * in.side(1)});
}

Array conv_transpose(const Call& call) {
  const Sliding in(call);
  Filters filters = in.filters();
  const std::array slides = {&filters.window.y, &filters.window.x};
  bool is_tiled = filters.groups == 1 && in.tensor().rank() == 4;
  for (int axis = 0; WindowAxis * slide : slides) {
    const int extra = small(in.entry(call.list("output_padding"), axis, 0), 0);
    const Index whole = count_of(Dims{in.side(axis) - 1, slide->stride}) + slide->reach() + extra;
    const Index wanted =
        in.entry(call.list("output_shape"), axis, in.pads_to_same() ? Index{in.side(axis)} * slide->stride : 0);
    if (wanted > 0) in.share_padding(*slide, static_cast<int>(whole - count_of(Dims{wanted})));
    slide->after -= extra;
    is_tiled &= *slide == WindowAxis{slide->size, slide->size};
    ++axis;
  }
  if (is_tiled) return enlarge_by_blocks(in, filters);

  // Otherwise, a convolution with the mirrored filters, over the input with zeros between its cells.
  const ValueId spread = call.tracer->add(ZeroInsert{{slides[0]->stride}, {slides[1]->stride}}, {in.value()});
  for (WindowAxis* slide : slides)
    *slide = {slide->size, 1, slide->dilation, slide->reach() - 1 - slide->before, slide->reach() - 1 - slide->after};
  const Index channels = filters.weights.shape[0] / filters.groups;
  const Index count = filters.weights.shape[1];
  const Array by_group =
      transposed(reshaped(filters.weights, {filters.groups, channels, count, filters.window.taps()}), {0, 2, 1, 3});
  Picks mirrored = all_of(by_group);
  std::ranges::reverse(mirrored.back());
  filters.weights = reshaped(picked(by_group, mirrored), {filters.groups * count, channels, filters.window.taps()});
  return in.result(convolve(*call.tracer, spread, filters));
}

Array max_pool(const Call& call) {
  const Sliding in(call);
  return in.result(call.tracer->add(MaxPool{{in.pool_slide(0), in.pool_slide(1)}}, {in.value()}));
}

Resample::Axis averaging(const Call& call, const Sliding& in, int axis) {
  const WindowAxis slide = in.pool_slide(axis);
  const int side = in.side(axis);
  const WindowAxis padded =
      call.integer("count_include_pad", 0) != 0 ? in.slide(axis, *call.list("kernel_shape")) : WindowAxis();
  Resample::Axis taps = {slide.size};
  taps.weights.reserve(count_of(Dims{slide.outputs(side), slide.size}));
  for (int i = 0; i < slide.outputs(side); ++i) {
    int count = 0;
    for (int tap = 0; tap < slide.size; ++tap) {
      const int at = slide.source(i, tap);
      count += at >= -padded.before && at < side + padded.after ? 1 : 0;
      taps.sources.push_back(std::clamp(at, 0, side - 1));
      taps.weights.push_back(at == taps.sources.back() ? 1 : 0);
    }
    for (float& weight : std::span(taps.weights).last(slide.size)) weight /= static_cast<float>(std::max(count, 1));
  }
  return taps;
}

Array average_pool(const Call& call) {
  const Sliding in(call);
  return in.result(call.tracer->add(Resample{averaging(call, in, 0), averaging(call, in, 1)}, {in.value()}));
}

}  // namespace

Operations window_operations() {
  return {{"AveragePool", average_pool}, {"Conv", conv}, {"ConvTranspose", conv_transpose}, {"MaxPool", max_pool}};
}

}  // namespace darkling::onnx::reader

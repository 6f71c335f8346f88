// Resize, and Upsample before it.
#include "base/text.hpp"
#include "formats/onnx/reader/call.hpp"
#include "formats/onnx/reader/moves.hpp"
#include "formats/onnx/reader/tracer.hpp"

namespace darkling::onnx::reader {
namespace {

/// Before this operator set, there was one way to map coordinates, and one to round them.
constexpr int kChoosingOpset = 11;

struct ResizedAxis {
  Index from;
  Index to = from;
  double scale = 1;

  bool changes() const { return to != from || scale != 1; }

  /// Where a cell of the result lies in the input.
  double source(const Call& call, Index cell) const {
    const std::string mode =
        call.text("coordinate_transformation_mode", call.op.opset < kChoosingOpset ? "asymmetric" : "half_pixel");
    const auto x = static_cast<double>(cell);
    const double length = scale * static_cast<double>(from);
    const double centred = (x + 0.5) / scale - 0.5;
    if (mode == "asymmetric") return x / scale;
    if (mode == "half_pixel") return centred;
    if (mode == "pytorch_half_pixel") return to > 1 ? centred : 0;
    if (mode == "tf_half_pixel_for_nn") return centred + 0.5;
    if (mode == "align_corners") return to > 1 ? x * static_cast<double>(from - 1) / static_cast<double>(to - 1) : 0;
    if (mode == "half_pixel_symmetric")
      return centred + static_cast<double>(from) / 2 * (1 - static_cast<double>(to) / length);
    fail("the coordinates {} are not supported", excerpt(mode));
  }
};

std::vector<ResizedAxis> resized_axes(const Call& call) {
  const Array& x = call[0];
  std::vector<ResizedAxis> all;
  for (const Index side : x.shape) all.push_back({side});
  const Dims axes = call.list("axes").value_or(iota(x.rank()));
  const bool has_sizes = call.has(3) && call[3].size() > 0;
  const Array* given = has_sizes ? &call[3] : call.find("scales", call.op.opset < kChoosingOpset ? 1 : 2);
  if (given == nullptr || axes.empty() || x.size() == 0) fail("needs scales or sizes, and an input that is not empty");
  std::vector<double> scales;
  for (const Index axis : axes)
    scales.push_back((*given)[std::ssize(scales)] / (has_sizes ? static_cast<double>(x.shape[x.axis(axis)]) : 1));
  const std::string policy = call.text("keep_aspect_ratio_policy", "stretch");
  if (has_sizes && policy != "stretch")
    scales.assign(scales.size(), policy == "not_larger" ? std::ranges::min(scales) : std::ranges::max(scales));
  for (std::size_t i = 0; i < axes.size(); ++i) {
    ResizedAxis& axis = all[x.axis(axes[i])];
    const double length = scales[i] * static_cast<double>(axis.from);
    if (!(length >= 0.5 && length < INT32_MAX)) fail("would make a side of {}", length);
    // A scale is a float, so three times a third must still be 1.
    axis = {axis.from, static_cast<Index>(has_sizes ? std::round(length) : std::floor(static_cast<float>(length))),
            scales[i]};
  }
  return all;
}

Array resize_to_nearest(const Call& call, std::span<const ResizedAxis> axes) {
  const std::string mode = call.text("nearest_mode", call.op.opset < kChoosingOpset ? "floor" : "round_prefer_floor");
  const auto nearest = [&](double at) {
    return mode == "floor"               ? std::floor(at)
           : mode == "ceil"              ? std::ceil(at)
           : mode == "round_prefer_ceil" ? std::floor(at + 0.5)
                                         : std::ceil(at - 0.5);
  };
  const Array& x = call[0];
  const Index factor = axes.back().to / axes.back().from;
  bool repeats_cells = x.traced && x.rank() == 4 && factor > 1;
  Picks picks;
  for (const ResizedAxis& axis : axes) {
    const Index own_factor = picks.size() < 2 ? 1 : factor;
    repeats_cells &= axis.to == own_factor * axis.from;
    for (Index& cell : picks.emplace_back(iota(axis.to))) {
      const auto source =
          static_cast<Index>(std::clamp(nearest(axis.source(call, cell)), 0.0, static_cast<double>(axis.from - 1)));
      repeats_cells = repeats_cells && source == cell / own_factor;
      cell = source;
    }
  }
  if (!repeats_cells) return picked(x, picks);
  const ValueId input = call.tracer->materialise(
      *x.traced, {static_cast<int>(x.outer(2)), static_cast<int>(x.shape[2]), static_cast<int>(x.shape[3])});
  return call.tracer->tensor(call.tracer->add(Upsample{static_cast<int>(factor)}, {input}),
                             {x.shape[0], x.shape[1], axes[2].to, axes[3].to});
}

/// Keys's kernel (1981).
double cubic(double distance, double a) {
  if (distance <= 1) return ((a + 2) * distance - (a + 3)) * square(distance) + 1;
  return distance < 2 ? a * (((distance - 5) * distance + 8) * distance - 4) : 0;
}

Resample::Axis interpolating(const Call& call, const ResizedAxis& axis) {
  const bool is_cubic = call.text("mode", "") == "cubic";
  const double narrowing = call.integer("antialias", 0) != 0 ? std::min(axis.scale, 1.0) : 1;
  const auto reach = static_cast<Index>(std::ceil((is_cubic ? 2 : 1) / narrowing));
  const bool keeps_inside = call.integer("exclude_outside", 0) != 0;
  const double a = call.real("cubic_coeff_a", -0.75);
  Resample::Axis taps = {static_cast<int>(count_of(Dims{2, reach}))};
  taps.weights.reserve(count_of(Dims{axis.to, taps.taps}));
  for (Index cell = 0; cell < axis.to; ++cell) {
    const double centre = std::clamp<double>(axis.source(call, cell), -1, static_cast<double>(axis.from));
    float sum = 0;
    for (const Index at : iota(taps.taps, static_cast<Index>(std::floor(centre)) - reach + 1)) {
      const double distance = std::abs(static_cast<double>(at) - centre) * narrowing;
      const bool counts = taps.sources.emplace_back(std::clamp<Index>(at, 0, axis.from - 1)) == at || !keeps_inside;
      sum += taps.weights.emplace_back(!counts ? 0 : is_cubic ? cubic(distance, a) : std::max(1 - distance, 0.0));
    }
    for (float& weight : std::span(taps.weights).last(taps.taps)) weight /= sum;
  }
  return taps;
}

Array resize(const Call& call) {
  std::vector<ResizedAxis> axes = resized_axes(call);
  if (call.text("mode", "nearest") == "nearest") return resize_to_nearest(call, axes);
  Array x = call.traced(0);
  const bool has_channels_last = x.rank() == 4 && axes[1].changes() && !axes[3].changes();
  if (has_channels_last) {
    x = transposed(x, {0, 3, 1, 2});
    std::rotate(axes.begin() + 1, axes.end() - 1, axes.end());
  }
  const int down = x.axis(-2);
  if (std::ranges::any_of(std::span(axes).first(down), &ResizedAxis::changes))
    fail("interpolates along more than two axes, which is not supported");
  const ValueId input = call.tracer->materialise(
      *x.traced,
      {static_cast<int>(x.outer(down)), static_cast<int>(axes[down].from), static_cast<int>(axes.back().from)});
  Dims shape;
  for (const ResizedAxis& axis : axes) shape.push_back(axis.to);
  x = call.tracer->tensor(
      call.tracer->add(Resample{interpolating(call, axes[down]), interpolating(call, axes.back())}, {input}), shape);
  return has_channels_last ? transposed(x, {0, 2, 3, 1}) : x;
}

}  // namespace

Operations resize_operations() { return {{"Resize", resize}, {"Upsample", resize}}; }

}  // namespace darkling::onnx::reader

#include "formats/onnx/reader/convolving.hpp"

#include "formats/onnx/reader/moves.hpp"

namespace darkling::onnx::reader {
namespace {

/// Null unless each weight is a small whole multiple of its filter's step.
std::shared_ptr<QuantizedFilters> as_bytes(const Array& weights, const Coding& input) {
  constexpr float kRounding = 1e-3f;
  const Index count = weights.shape[0];
  if (std::ssize(weights.steps) != 1 && std::ssize(weights.steps) != count) return nullptr;
  auto filters = std::make_shared<QuantizedFilters>(QuantizedFilters{input});
  for (Index f = 0, depth = weights.inner(0); f < count; ++f) {
    const float step = filters->scales.emplace_back(weights.steps[f % weights.steps.size()]);
    for (const float weight : weights.floats.subspan(f * depth, depth)) {
      const float whole = std::round(weight / step);
      if (!(std::abs(weight / step - whole) < kRounding && std::abs(whole) <= QuantizedFilters::kLargest))
        return nullptr;
      filters->weights.push_back(static_cast<std::int8_t>(whole));
    }
  }
  return filters;
}

}  // namespace

ValueId convolve(Tracer& tracer, ValueId input, const Filters& filters, const ChannelOrder& order) {
  constexpr Index kDeepestInt8 = INT32_MAX / UINT8_MAX / QuantizedFilters::kLargest;
  Array weights = filters.weights;
  if (weights.traced || weights.is_integer || (filters.bias != nullptr && filters.bias->traced))
    fail("needs constant weights");
  const int channels = tracer.graph[input].shape.channels;
  if (weights.shape.at(1) * filters.groups != channels || weights.size() == 0)
    fail("its weights of {} in {} groups do not fit its {} input channels", text_of(weights.shape), filters.groups,
         channels);
  if (!order.empty()) {
    Picks picks = all_of(weights);
    picks[1].assign(order.begin(), order.end());
    weights = picked(weights, picks);
  }
  Convolution op = {filters.window, static_cast<int>(weights.shape[0]), filters.groups};
  const int taps = static_cast<int>(weights.inner(1));
  const auto* rounding = tracer.graph[input].as<Elementwise>();
  if (rounding != nullptr && rounding->function == Elementwise::Function::quantize && op.groups == 1 &&
      channels % per_word(Element::uint8) == 0 && weights.inner(0) <= kDeepestInt8) {
    if (const auto bytes = as_bytes(weights, rounding->coding); bytes && tracer.takes_int8(*bytes, taps)) {
      op.quantized = bytes;
      input = tracer.graph[input].inputs[0];
    }
  }
  op.weights =
      tracer.add_parameter(weights.floats.first(op.quantized ? 0 : weights.size()), {.rows = op.filters, .taps = taps});
  op.bias = tracer.add_parameter(filters.bias != nullptr ? filters.bias->as_floats() : std::vector<float>(op.filters),
                                 {ParameterTensor::Role::bias});
  return tracer.add(op, {input});
}

Array convolve_along(const Array& x, int axis, const Filters& filters) {
  Tracer& tracer = *x.traced->tracer;
  ChannelOrder order;
  const Placed placed = tracer.place(x, axis, filters.groups == 1 ? &order : nullptr);
  return tracer.tensor(convolve(tracer, placed.value, filters, order), placed);
}

}  // namespace darkling::onnx::reader

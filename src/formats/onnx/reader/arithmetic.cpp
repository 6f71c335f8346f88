#include "formats/onnx/reader/arithmetic.hpp"

#include "formats/onnx/reader/moves.hpp"
#include "formats/onnx/reader/tracer.hpp"

namespace darkling::onnx::reader {
namespace {

// Exporters spell an activation in many ways, such as GELU in five nodes of any order. So none is looked for by its
// nodes: a chain of functions of one value is followed at these points, and compared with each that devices have.
constexpr auto kProbes =
    std::to_array<float>({0,     -1,    -1e18f, -1e9f, -1e4f, -90,    -11,   -6.5f, -5,   -4.1f, -3.2f,
                          -2.7f, -2.2f, -1.6f,  -0.7f, -0.3f, -0.01f, 0.01f, 0.4f,  0.9f, 1.3f,  1.9f,
                          2.4f,  2.8f,  3.3f,   4.5f,  5.7f,  6.2f,   12,    90,    1e4f, 1e9f,  1e18f});

std::optional<Activation> identify(std::span<const float> values) {
  using enum Activation::Kind;
  constexpr float kTolerance = 4e-6f;
  for (const Activation known : {Activation::leaky_relu(-values[1]),
                                 {relu6},
                                 {hardtan},
                                 {logistic},
                                 {tanh},
                                 {swish},
                                 {mish},
                                 {gelu},
                                 {exact_gelu},
                                 {hard_swish},
                                 Activation::hard_sigmoid(),
                                 Activation::hard_sigmoid(0.2f)}) {
    const auto agrees = [&](float x, float y) {
      // At 0 they must be equal, or an epsilon would be lost.
      const float expected = activate(known, x);
      return std::abs(y - expected) <= kTolerance * (x == 0 ? 0 : 1 + std::abs(expected));
    };
    if (known != Activation::linear && std::ranges::equal(kProbes, values, agrees)) return known;
  }
  return std::nullopt;
}

Curve curve_of(const Tracer& tracer, ValueId value) {
  return tracer.curves.contains(value) ? tracer.curves.at(value) : Curve{value, {kProbes.begin(), kProbes.end()}};
}

/// Notes that `value` is `function` of two curves. Returns it, or one activation that does the same.
ValueId follow(Tracer& tracer, ValueId value, Curve curve, const Curve& other, const auto& function) {
  if (curve.root != other.root) return value;
  std::ranges::transform(curve.values, other.values, curve.values.begin(), function);
  const bool is_plain_activation = tracer.graph[value].is<Activate>() && tracer.graph[value].inputs[0] == curve.root;
  if (const auto known = is_plain_activation ? std::nullopt : identify(curve.values))
    value = tracer.add(Activate{*known}, {curve.root});
  tracer.curves[value] = std::move(curve);
  return value;
}

/// As all the numbers of one value, in any order.
Array as_whole(const Array& x) {
  Tracer& tracer = *x.traced->tracer;
  if (x.traced->sources.size() == 1 && x.traced->is_permutation && !x.traced->bytes) return x;
  const Array ranked = x.rank() == 0 ? reshaped(x, {1}) : x;
  const Placed placed = tracer.place(ranked, tracer.channel_axis(ranked));
  Array whole = reshaped(tracer.tensor(placed.value, placed), x.shape);
  whole.traced->is_sole = false;
  return whole;
}

/// What an op makes of a whole tensor.
Array result_like(Array whole, ValueId value) {
  whole.traced->sources = {value};
  whole.traced->is_sole = true;
  return whole;
}

Array apply_traced(const Op& op, const Array& x, const auto& function) {
  Tracer& tracer = *x.traced->tracer;
  const Array whole = as_whole(x);
  const Curve curve = curve_of(tracer, whole.traced->sources[0]);
  return result_like(whole, follow(tracer, tracer.add(op, whole.traced->sources), curve, curve,
                                   [&](float value, float /*same*/) { return function(value); }));
}

/// The second input of an op, in the order of the first's value, and without what would only be repeated.
struct Aligned {
  Shape shape;
  Array values;

  Aligned(const Array& other, const Array& whole) : values(other) {
    const Graph& graph = whole.traced->tracer->graph;
    const Shape full = graph[whole.traced->sources[0]].shape;
    if (other.size() == 1) return;
    shape = full;
    if (other.size() == full.size() && other.shape == whole.shape && !whole.traced->table) return;
    const Table by_place = broadcast_table(other.shape, whole.shape);
    Table table(by_place.size());
    for (Index i = 0; i < std::ssize(table); ++i) table[whole.traced->address(i)] = by_place[i];
    const auto area = static_cast<std::size_t>(full.area());
    bool varies_by_pixel = false;
    for (auto plane = table.begin(); plane != table.end() && !varies_by_pixel; plane += full.area())
      varies_by_pixel = std::count(plane, plane + full.area(), *plane) < full.area();
    if (!varies_by_pixel) {
      shape = {full.channels};
      for (int c = 0; c < full.channels; ++c) table[c] = table[c * area];
    } else if (std::equal(table.begin() + full.area(), table.end(), table.begin())) {
      shape.channels = 1;
    }
    table.resize(shape.size());
    values = gathered({&other, 1}, {shape.size()}, std::move(table));
  }

  bool is_by_channel() const { return !values.traced && shape.area() == 1; }
  float of_channel(int channel) const { return static_cast<float>(values[channel % shape.channels]); }
  ValueId value(Tracer& tracer) const {
    return values.traced ? tracer.materialise(*values.traced, shape) : tracer.constant(shape, values.as_floats());
  }
};

/// Into the weights of a convolution that nothing else reads, and else as a batch norm.
ValueId scale_channels(const Array& whole, const Aligned& gains, const Aligned& biases) {
  Tracer& tracer = *whole.traced->tracer;
  const ValueId value = whole.traced->sources[0];
  const int channels = tracer.graph[value].shape.channels;
  if (const auto* op = tracer.graph[value].as<Convolution>();
      op != nullptr && whole.traced->is_sole && !op->quantized) {
    const auto stored = [&](ParameterId id) { return tracer.graph.parameters()[id].in(std::span(tracer.parameters)); };
    const std::size_t depth = stored(op->weights).size() / channels;
    for (int c = 0; c < channels; ++c) {
      const float gain = gains.of_channel(c);
      for (float& weight : stored(op->weights).subspan(c * depth, gain != 1 ? depth : 0)) weight *= gain;
      stored(*op->bias)[c] = stored(*op->bias)[c] * gain + biases.of_channel(c);
    }
    return value;
  }
  const auto parameter = [&](ParameterTensor::Role role, const auto& of_channel) {
    return tracer.add_parameter(
        Array::generate({channels}, false, [&](Index c) { return of_channel(static_cast<int>(c)); }).floats, {role});
  };
  using enum ParameterTensor::Role;
  const BatchNorm norm = {parameter(bias, [&](int c) { return biases.of_channel(c); }),
                          parameter(scale, [&](int c) { return gains.of_channel(c); }),
                          parameter(mean, [](int) { return 0; }), parameter(variance, [](int) { return 1; }), 0};
  const ValueId scaled = tracer.add(norm, {value});
  if (gains.shape.channels > 1 || biases.shape.channels > 1) return scaled;
  const Curve curve = curve_of(tracer, value);
  return follow(tracer, scaled, curve, curve,
                [&](float x, float /*same*/) { return x * gains.of_channel(0) + biases.of_channel(0); });
}

/// An op with a constant for each channel, if that is a gain or a bias.
std::optional<ValueId> as_affine(Function function, const Array& whole, Aligned other, bool is_swapped) {
  const auto all = [&](double value) { return Aligned(Array::scalar(value), whole); };
  switch (function) {
    case Function::add: return scale_channels(whole, all(1), other);
    case Function::multiply: return scale_channels(whole, other, all(0));
    case Function::subtract:
      if (!is_swapped) other.values = times(other.values, -1);
      return scale_channels(whole, all(is_swapped ? -1 : 1), other);
    case Function::divide:
      if (is_swapped) return std::nullopt;
      other.values = apply(function, Array::scalar(1), other.values);
      return scale_channels(whole, other, all(0));
    default: return std::nullopt;
  }
}

/// `lead` has the shape of the result, whose layout it gives. If they are swapped, it is the second input.
Array apply_traced(Function function, const Array& lead, const Array& second, bool is_swapped) {
  Tracer& tracer = *lead.traced->tracer;
  const Array whole = as_whole(lead);
  const Aligned other(second, whole);
  if (const auto value = other.is_by_channel() ? as_affine(function, whole, other, is_swapped) : std::nullopt)
    return result_like(whole, *value);

  const ValueId x = whole.traced->sources[0];
  const ValueId y = other.value(tracer);
  const Shape full = tracer.graph[x].shape;
  const Elementwise op = {function};
  const ValueId value = function == Function::add && other.shape == full ? tracer.add(Add(), {x, y})
                        : function == Function::multiply && other.shape.channels == full.channels
                            ? tracer.add(Multiply(), {x, y})
                            : tracer.add(op, is_swapped ? std::vector{y, x} : std::vector{x, y});
  const Curve own = curve_of(tracer, x);
  const bool is_scalar = !second.traced && second.size() == 1;
  return result_like(
      whole, follow(tracer, value, own,
                    is_scalar ? Curve{own.root, std::vector(kProbes.size(), other.of_channel(0))} : curve_of(tracer, y),
                    [&](float a, float b) { return is_swapped ? op(b, a) : op(a, b); }));
}

Array with_each_pair(const Array& a, const Array& b, bool is_integer, const auto& function) {
  if (a.traced || b.traced) throw NeedsValues();
  const Dims shape = broadcast(a.shape, b.shape);
  const Array x = expanded(a, shape);
  const Array y = expanded(b, shape);
  return Array::generate(shape, is_integer, [&](Index i) { return function(x[i], y[i]); });
}

/// In double precision, which keeps whole numbers exact.
double at_hand(Function function, double x, double y) {
  switch (function) {
    case Function::add: return x + y;
    case Function::subtract: return x - y;
    case Function::multiply: return x * y;
    case Function::divide: return x / y;
    case Function::maximum: return std::max(x, y);
    case Function::minimum: return std::min(x, y);
    default: return Elementwise{function}(static_cast<float>(x), static_cast<float>(y));
  }
}

}  // namespace

Array apply(const Elementwise& op, const Array& x) {
  if (x.traced && op.function == Function::quantize) {
    const Array whole = as_whole(x);
    return result_like(whole, x.traced->tracer->add(op, whole.traced->sources));
  }
  if (x.traced) return apply_traced(op, x, op);
  return Array::generate(x.shape, x.is_integer, [&](Index i) { return op(static_cast<float>(x[i])); });
}

Array apply(Activation activation, const Array& x) {
  const auto function = [&](double value) { return activate(activation, static_cast<float>(value)); };
  if (x.traced) return apply_traced(Activate{activation}, x, function);
  return Array::generate(x.shape, x.is_integer, [&](Index i) { return function(x[i]); });
}

Array apply(Function function, const Array& a, const Array& b) {
  const Dims shape = broadcast(a.shape, b.shape);
  if (count_of(shape) == 0) return Array::generate(shape, a.is_integer, [](Index) { return 0; });
  if (!a.traced && !b.traced) return with_each_pair(a, b, a.is_integer, std::bind_front(at_hand, function));
  const auto rank_as_lead = [&](const Array& x) {
    return std::tuple(x.traced.has_value(), x.size(), x.traced && !x.traced->table);
  };
  const bool is_swapped = rank_as_lead(b) > rank_as_lead(a);
  return apply_traced(function, expanded(is_swapped ? b : a, shape), is_swapped ? a : b, is_swapped);
}

Array affine(const Array& x, const Array& gains, const Array& biases) {
  if (x.traced) {
    const Array whole = as_whole(x);
    const Aligned gain(gains, whole);
    const Aligned bias(biases, whole);
    if (gain.is_by_channel() && bias.is_by_channel()) return result_like(whole, scale_channels(whole, gain, bias));
  }
  return apply(Function::add, apply(Function::multiply, x, gains), biases);
}

Array combined(const Array& a, const Array& b, bool is_integer, double (*function)(double, double)) {
  return with_each_pair(a, b, is_integer, function);
}

}  // namespace darkling::onnx::reader

// The operators that treat each value on its own.
#include "formats/onnx/reader/arithmetic.hpp"
#include "formats/onnx/reader/call.hpp"
#include "formats/onnx/reader/moves.hpp"

namespace darkling::onnx::reader {
namespace {

Operation unary(auto function) {
  return [function](const Call& call) { return apply(function, call[0]); };
}

Array folded(Function function, const Call& call) {
  Array result = call[0];
  for (std::size_t i = 1; i < call.inputs.size(); ++i) result = apply(function, result, call[i]);
  return result;
}

Operation binary(Function function) { return std::bind_front(folded, function); }

Operation comparison(double (*function)(double, double)) {
  return [function](const Call& call) { return combined(call[0], call[call.inputs.size() - 1], true, function); };
}

template <class Relation>
double holds(double a, double b) {
  return Relation()(a, b) ? 1 : 0;
}

Array clipped(Array x, const Array* low, const Array* high) {
  if (low != nullptr) x = apply(Function::maximum, x, *low);
  return high != nullptr ? apply(Function::minimum, x, *high) : x;
}

Array hard_sigmoid(const Call& call) {
  const double slope = call.real("alpha", 0.2);
  if (call.real("beta", 0.5) == 0.5) return apply(Activation::hard_sigmoid(static_cast<float>(slope)), call[0]);
  const std::array ends = {Array::scalar(0), Array::scalar(1)};
  return clipped(affine(call[0], Array::scalar(slope), Array::scalar(call.real("beta", 0))), &ends.front(),
                 &ends.back());
}

/// gain·(x above 0, and alpha·(eˣ − 1) below).
Array elu(Array x, double alpha, double gain) {
  if (x.traced) x.traced->is_sole = false;
  const Array below = affine(apply(Elementwise{Function::exp}, apply(Function::minimum, x, Array::scalar(0))),
                             Array::scalar(alpha), Array::scalar(-alpha));
  return times(apply(Function::add, apply(Activation::relu, x), below), gain);
}

Array cast(const Call& call) {
  constexpr std::array kFloats = {1, 10, 11};  // ONNX's numbers for types.
  constexpr std::array kIntegers = {6, 7};
  constexpr Index kBoolean = 9;
  const Array& x = call[0];
  const Index type = call.integer("to", 0);
  const bool is_integer = type == kBoolean || std::ranges::count(kIntegers, type) > 0;
  if (!is_integer && std::ranges::count(kFloats, type) == 0) fail("the type number {} is not supported", type);
  if (is_integer == x.is_integer && type != kBoolean) return x;
  return Array::generate(x.shape, is_integer,
                         [&](Index i) { return type == kBoolean ? holds<std::not_equal_to<>>(x[i], 0) : x[i]; });
}

Array modulo(const Call& call) {
  const auto floored = [](double a, double b) {
    const double rest = std::fmod(a, b);
    return rest != 0 && (rest < 0) != (b < 0) ? rest + b : rest;
  };
  const auto truncated = [](double a, double b) { return std::fmod(a, b); };
  return combined(call[0], call[1], call[0].is_integer, call.integer("fmod", 0) != 0 ? +truncated : +floored);
}

Array where(const Call& call) {
  const Dims shape = broadcast(call[0].shape, broadcast(call[1].shape, call[2].shape));
  const Array chooses_first = expanded(call[0], shape);
  const Table first = broadcast_table(call[1].shape, shape);
  Table from = broadcast_table(call[2].shape, shape);
  for (Index i = 0, start = call[1].size(); i < std::ssize(from); ++i)
    from[i] = chooses_first[i] != 0 ? first[i] : static_cast<std::int32_t>(start + from[i]);
  return gathered(std::array{call[1], call[2]}, shape, std::move(from));
}

/// The scale or the zero point of a quantized tensor, in a shape that broadcasts to it.
Array along_axis(const Call& call, std::size_t input) {
  if (!call.has(input)) return Array::scalar(0);
  if (call.integer("block_size", 0) != 0) fail("blocks are not supported");
  if (call[input].size() == 1) return reshaped(call[input], {});
  Dims shape(call[0].rank() - call[0].axis(call.integer("axis", 1)), 1);
  shape[0] = call[input].size();
  return reshaped(call[input], shape);
}

int lowest_byte_of(const Call& call) {
  if (call.integer("output_dtype", 0) != 0 || (call.has(2) && !call[2].lowest_byte))
    fail("only 8-bit integers, with a zero point, are supported");
  return call.has(2) ? *call[2].lowest_byte : 0;
}

Coding coding_of(const Call& call) {
  if (call[1].size() != 1 || !(call[1][0] >= std::numeric_limits<float>::min()))
    fail("needs one positive scale for a tensor that is no constant");
  return {Element::uint8, static_cast<float>(call[1][0]),
          static_cast<int>(along_axis(call, 2)[0]) - lowest_byte_of(call)};
}

Array quantize_linear(const Call& call) {
  if (call[0].traced) {
    Array rounded = apply(Elementwise{Function::quantize, coding_of(call)}, call[0]);
    rounded.traced->bytes = coding_of(call);
    return rounded;
  }
  const Array steps = apply(Elementwise{Function::round}, apply(Function::divide, call[0], along_axis(call, 1)));
  const std::array ends = {Array::scalar(lowest_byte_of(call)), Array::scalar(lowest_byte_of(call) + UINT8_MAX)};
  return clipped(apply(Function::add, steps, along_axis(call, 2)), &ends.front(), &ends.back());
}

Array dequantize_linear(const Call& call) {
  Array x = call[0];
  if (x.traced) {
    if (std::exchange(x.traced->bytes, std::nullopt) != coding_of(call))
      fail("its scale differs from that of the QuantizeLinear before it");
    return x;
  }
  x = apply(Function::multiply, apply(Function::subtract, Array::of(x.shape, x.as_floats()), along_axis(call, 2)),
            along_axis(call, 1));
  x.steps = call[1].as_floats();
  return x;
}

}  // namespace

Operations pointwise_operations() {
  using Kind = Activation::Kind;
  const auto plain = [](Function function) { return unary(Elementwise{function}); };
  return {
      {"Abs", plain(Function::abs)},
      {"Add", binary(Function::add)},
      {"And", comparison(holds<std::logical_and<>>)},
      {"Atan", plain(Function::atan)},
      {"Cast", cast},
      {"Ceil", [](const Call& call) { return times(apply(Elementwise{Function::floor}, times(call[0], -1)), -1); }},
      {"Clip", [](const Call& call) { return clipped(call[0], call.find("min", 1), call.find("max", 2)); }},
      {"Cos", plain(Function::cos)},
      {"DequantizeLinear", dequantize_linear},
      {"Div", binary(Function::divide)},
      {"Elu", [](const Call& call) { return elu(call[0], call.real("alpha", 1), 1); }},
      {"Equal", comparison(holds<std::equal_to<>>)},
      {"Erf", plain(Function::erf)},
      {"Exp", plain(Function::exp)},
      {"Floor", plain(Function::floor)},
      {"Gelu",
       [](const Call& call) {
         return apply(Activation{call.text("approximate", "") == "tanh" ? Kind::gelu : Kind::exact_gelu}, call[0]);
       }},
      {"Greater", comparison(holds<std::greater<>>)},
      {"GreaterOrEqual", comparison(holds<std::greater_equal<>>)},
      {"HardSigmoid", hard_sigmoid},
      {"HardSwish", unary(Activation{Kind::hard_swish})},
      {"LeakyRelu",
       [](const Call& call) {
         return apply(Activation::leaky_relu(static_cast<float>(call.real("alpha", 0.01))), call[0]);
       }},
      {"Less", comparison(holds<std::less<>>)},
      {"LessOrEqual", comparison(holds<std::less_equal<>>)},
      {"Log", plain(Function::log)},
      {"Max", binary(Function::maximum)},
      {"Min", binary(Function::minimum)},
      {"Mish", unary(Activation::mish)},
      {"Mod", modulo},
      {"Mul", binary(Function::multiply)},
      {"Neg", [](const Call& call) { return times(call[0], -1); }},
      {"Not", comparison([](double a, double /*same*/) { return holds<std::equal_to<>>(a, 0); })},
      {"Or", comparison(holds<std::logical_or<>>)},
      {"PRelu", binary(Function::prelu)},
      {"Pow", binary(Function::power)},
      {"QuantizeLinear", quantize_linear},
      {"Reciprocal", [](const Call& call) { return apply(Function::divide, Array::scalar(1), call[0]); }},
      {"Relu", unary(Activation::relu)},
      {"Round", plain(Function::round)},
      {"Selu",
       [](const Call& call) { return elu(call[0], call.real("alpha", 1.67326319), call.real("gamma", 1.05070102)); }},
      {"Sigmoid", unary(Activation::logistic)},
      {"Sin", plain(Function::sin)},
      {"Softplus", plain(Function::softplus)},
      {"Sqrt", plain(Function::sqrt)},
      {"Sub", binary(Function::subtract)},
      {"Sum", binary(Function::add)},
      {"Tanh", unary(Activation::tanh)},
      {"Where", where}};
}

}  // namespace darkling::onnx::reader

// The formulas of graph/activation.cpp, from operators that every runtime has.
#include <numbers>

#include "formats/onnx/layers.hpp"

namespace darkling::onnx {

Value write_activation(Writer& writer, Activation activation, const Value& x) {
  const auto of = [&](const char* type, const auto&... inputs) { return writer.node(type, {inputs...}); };
  const auto clip = [&](const Value& value, float low, float high) {
    return of("Clip", value, writer.scalar(low), writer.scalar(high));
  };
  // A slope of `inner` between `low` and `high`, and of `outer` elsewhere.
  const auto three_slopes = [&](float low, float high, float inner, float outer, float shift) {
    return of("Add", writer.linear(clip(x, low, high), inner - outer, shift), writer.linear(x, outer));
  };
  using enum Activation::Kind;
  switch (activation.kind) {
    case leaky_relu:
      if (activation == Activation::linear) break;
      if (activation == Activation::relu) return of("Relu", x);
      return writer.node("LeakyRelu", {x}, {{"alpha", activation.slope}});
    case ramp: return of("Add", of("Relu", x), writer.linear(x, 0.1f));
    case relu6: return clip(x, 0, 6);
    case hardtan: return clip(x, -1, 1);
    case lhtan: return three_slopes(0, 1, 1, 0.001f, 0);
    case plse: return three_slopes(-4, 4, 0.125f, 0.01f, 0.5f);
    case stair: {
      const Value step = of("Floor", writer.linear(x, 0.5f));
      return of("Add", step, of("Relu", of("Sub", x, writer.linear(step, 2, 1))));
    }
    case logistic: return of("Sigmoid", x);
    case loggy: return of("Tanh", writer.linear(x, 0.5f));
    case tanh: return of("Tanh", x);
    case elu: return of("Elu", x);
    case selu: return writer.node("Selu", {x}, {{"alpha", kSeluAlpha}, {"gamma", kSeluScale}});
    case gelu:
      return of(
          "Mul", x,
          writer.linear(of("Tanh", of("Mul", x, writer.linear(of("Mul", x, x), kGeluCubic, kGeluLinear))), 0.5f, 0.5f));
    case swish: return of("Mul", x, of("Sigmoid", x));
    case mish: return of("Mul", x, of("Tanh", of("Softplus", x)));
    case hard_mish: return of("Mul", x, clip(writer.linear(x, 0.5f, 1), 0, 1));
    case exact_gelu:
      return of("Mul", x, writer.linear(of("Erf", writer.linear(x, 1 / std::numbers::sqrt2_v<float>)), 0.5f, 0.5f));
    case hard_sigmoid: return writer.node("HardSigmoid", {x}, {{"alpha", activation.slope}});
    case hard_swish: return of("Mul", x, write_activation(writer, Activation::hard_sigmoid(), x));
    case sign: return of("Where", of("Greater", x, writer.scalar(0)), writer.scalar(1), writer.scalar(-1));
  }
  return x;
}

}  // namespace darkling::onnx

// The formulas of graph/activation.cpp, from operators that every runtime has.
#include "formats/onnx/layers.hpp"

namespace darkling::onnx {

Value write_activation(Writer& writer, Activation activation, const Value& x) {
  const auto of = [&](const char* type, const auto&... inputs) { return writer.node(type, {inputs...}); };
  const auto leaky = [&](float slope) { return writer.node("LeakyRelu", {x}, {{"alpha", slope}}); };
  const auto clip = [&](const Value& value, float low, float high) {
    return of("Clip", value, writer.scalar(low), writer.scalar(high));
  };
  // A slope of `inner` between `low` and `high`, and of `outer` elsewhere.
  const auto three_slopes = [&](float low, float high, float inner, float outer, float shift) {
    return of("Add", writer.linear(clip(x, low, high), inner - outer, shift), writer.linear(x, outer));
  };
  switch (activation) {
    case Activation::linear: break;
    case Activation::relu: return of("Relu", x);
    case Activation::leaky:
    case Activation::relie: return leaky(*negative_slope(activation));
    case Activation::ramp: return of("Add", of("Relu", x), writer.linear(x, 0.1f));
    case Activation::relu6: return clip(x, 0, 6);
    case Activation::hardtan: return clip(x, -1, 1);
    case Activation::lhtan: return three_slopes(0, 1, 1, 0.001f, 0);
    case Activation::plse: return three_slopes(-4, 4, 0.125f, 0.01f, 0.5f);
    case Activation::stair: {
      const Value step = of("Floor", writer.linear(x, 0.5f));
      return of("Add", step, of("Relu", of("Sub", x, writer.linear(step, 2, 1))));
    }
    case Activation::logistic: return of("Sigmoid", x);
    case Activation::loggy: return of("Tanh", writer.linear(x, 0.5f));
    case Activation::tanh: return of("Tanh", x);
    case Activation::elu: return of("Elu", x);
    case Activation::selu: return writer.node("Selu", {x}, {{"alpha", 1.6732f}, {"gamma", 1.0507f}});
    case Activation::gelu:
      return of(
          "Mul", x,
          writer.linear(of("Tanh", of("Mul", x, writer.linear(of("Mul", x, x), 0.035677f, 0.797885f))), 0.5f, 0.5f));
    case Activation::swish: return of("Mul", x, of("Sigmoid", x));
    case Activation::mish: return of("Mul", x, of("Tanh", of("Softplus", x)));
    case Activation::hard_mish: return of("Mul", x, clip(writer.linear(x, 0.5f, 1), 0, 1));
    case Activation::sign: return of("Where", of("Greater", x, writer.scalar(0)), writer.scalar(1), writer.scalar(-1));
  }
  return x;
}

}  // namespace darkling::onnx

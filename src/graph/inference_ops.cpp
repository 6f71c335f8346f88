#include "graph/inference_ops.hpp"

namespace darkling {

float Elementwise::operator()(float x, float y) const {
  switch (function) {
    case Function::add: return x + y;
    case Function::subtract: return x - y;
    case Function::multiply: return x * y;
    case Function::divide: return x / y;
    case Function::power: return std::pow(x, y);
    case Function::maximum: return std::max(x, y);
    case Function::minimum: return std::min(x, y);
    case Function::prelu: return x < 0 ? x * y : x;
    case Function::exp: return std::exp(x);
    case Function::log: return std::log(x);
    case Function::sqrt: return std::sqrt(x);
    case Function::erf: return std::erf(x);
    case Function::abs: return std::abs(x);
    case Function::sin: return std::sin(x);
    case Function::cos: return std::cos(x);
    case Function::atan: return std::atan(x);
    case Function::floor: return std::floor(x);
    case Function::round: return std::nearbyint(x);
    case Function::softplus: return std::max(x, 0.0f) + std::log1p(std::exp(-std::abs(x)));
    case Function::quantize: return coding.dequantize(coding.quantize(x));
  }
  return x;
}

}  // namespace darkling

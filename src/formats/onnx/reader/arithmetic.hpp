// Functions of single values, on tensors that are at hand or traced.
#pragma once

#include "formats/onnx/reader/array.hpp"

namespace darkling::onnx::reader {

using Function = Elementwise::Function;

Array apply(const Elementwise& op, const Array& x);
Array apply(Activation activation, const Array& x);
/// They are broadcast.
Array apply(Function function, const Array& a, const Array& b);

inline Array times(const Array& x, double factor) {
  return factor == 1 ? x : apply(Function::multiply, x, Array::scalar(factor));
}
/// x·gains + biases.
Array affine(const Array& x, const Array& gains, const Array& biases);
/// A function of two values at hand, which are broadcast.
Array combined(const Array& a, const Array& b, bool is_integer, double (*function)(double, double));

}  // namespace darkling::onnx::reader

// Convolutions, which matrix products with weights are too.
#pragma once

#include "formats/onnx/reader/tracer.hpp"

namespace darkling::onnx::reader {

struct Filters {
  Array weights;  // By filter, channel in its group, and tap.
  const Array* bias = nullptr;
  Window window = {};
  int groups = 1;
};

/// It is int8 if its input and its weights both were in the file.
ValueId convolve(Tracer& tracer, ValueId input, const Filters& filters, const ChannelOrder& order = {});
/// With a window of one cell, along an axis of a traced tensor.
Array convolve_along(const Array& x, int axis, const Filters& filters);

}  // namespace darkling::onnx::reader

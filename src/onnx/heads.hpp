// What vision/head_outputs.cpp computes, as ONNX nodes.
#pragma once

#include "graph/network.hpp"
#include "onnx/writer.hpp"

namespace darkling::onnx {

/// Darknet's output tensor, flattened or not.
Value activate_head(Writer& writer, const Head& head, Shape tensor, const Value& raw);

struct DecodedHead {
  Value boxes;   // N x count x 4: left, top, right and bottom, in pixels of the input.
  Value scores;  // N x count x classes.
  Index count;
};

DecodedHead decode_head(Writer& writer, const Head& head, Shape tensor, Shape input, const Value& activated);

}  // namespace darkling::onnx

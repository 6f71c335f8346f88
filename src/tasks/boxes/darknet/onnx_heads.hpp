// What head_outputs.cpp computes, as ONNX nodes.
#pragma once

#include "formats/onnx/writer.hpp"
#include "model/network.hpp"
#include "tasks/detection_head.hpp"

namespace darkling::onnx {

/// Darknet's output tensor, flattened or not.
Value activate_head(Writer& writer, const OutputLayer& head, Shape tensor, const Value& raw);

DetectionHead::OnnxBoxes decode_head(Writer& writer, const OutputLayer& head, Shape tensor, Shape input,
                                     const Value& activated);

}  // namespace darkling::onnx

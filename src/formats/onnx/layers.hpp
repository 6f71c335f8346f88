// A graph's ops as ONNX nodes.
#pragma once

#include "formats/onnx/writer.hpp"
#include "model/network.hpp"

namespace darkling::onnx {

Value write_activation(Writer& writer, Activation activation, const Value& x);

/// Writes all that the network's outputs depend on, and returns those.
std::vector<Value> write_layers(Writer& writer, const Network& network, std::span<const float> parameters,
                                const Value& input);

}  // namespace darkling::onnx

// Places the quantize steps of an int8 graph, so that its tensors are stored as bytes.
#pragma once

#include "runtime/backend.hpp"

namespace darkling {

/// Whether a node's values are among those of its inputs, so that rounding before it is the same as rounding after.
bool commutes_with_quantize(const Node& node);

struct GraphAndRequest {
  Graph graph;
  Request request;
};

/// The same computation, with the inputs of int8 convolutions held as bytes where that saves work. Each rounding is a
/// linear activation whose Node::coding is uint8, and comes before concatenation and upsampling, so that those move
/// bytes.
GraphAndRequest store_as_bytes(const Graph& graph, Request request);

}  // namespace darkling

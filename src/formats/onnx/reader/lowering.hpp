// From an ONNX file to a graph that a device runs, and what is left for the host after it.
#pragma once

#include <functional>

#include "formats/onnx/reader/file.hpp"
#include "graph/quantization.hpp"

namespace darkling::onnx::reader {

/// The operators at the end of a file that choose among values, such as TopK, and those that follow them. It is mostly
/// empty, and then only gives the device's outputs their shapes.
struct Tail {
  std::vector<std::pair<int, Dims>> inputs;  // The tensor that each output of the device is.
  std::map<int, Array> constants;
  std::vector<Operator> operators;
  std::vector<int> outputs;

  /// The file's outputs for one sample. They may refer to `given`.
  std::vector<Array> run(std::span<const std::span<const float>> given) const;
};

/// How one sample is given to a file.
struct Feed {
  Dims shape;   // In the file's own terms.
  Shape given;  // To the device.
  bool has_channels_last = false;
  Index file_batch = 1;  // If it is fixed to more than one.
};

struct Lowered : WeightedGraph {
  std::vector<ValueId> outputs;
  Tail tail;
  std::vector<Dims> output_shapes;  // Of the file's outputs, for an input on which it finds nothing.
};

/// Says whether a device runs such a convolution in int8. If not, it computes the same in floating point.
using Int8Test = std::function<bool(const QuantizedFilters&, int taps)>;

/// Throws, naming the node, unless every operator can be run exactly. The layers of the graph are the operators.
Lowered lower(const File& file, const Feed& feed, const Int8Test& takes_int8);

}  // namespace darkling::onnx::reader

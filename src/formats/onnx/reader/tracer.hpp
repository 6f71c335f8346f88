// Builds the graph that a device runs, and gives each op its inputs in the layout that it needs.
#pragma once

#include <functional>
#include <map>

#include "formats/onnx/reader/array.hpp"

namespace darkling::onnx::reader {

/// For each channel of a value, which of a tensor's it is. An op with weights for each can take them in any order,
/// which makes a channel shuffle free.
using ChannelOrder = std::vector<int>;

/// A tensor with one axis as its channels, and all the others as its pixels.
struct Placed {
  ValueId value;
  Dims shape;
  int axis;
  Table pixels = {};  // Where each has gone. Empty if they are in order.
};

/// Says that a value is a function of one other, by what that function gives at some points.
struct Curve {
  ValueId root;
  std::vector<float> values;
};

class Tracer {
 public:
  explicit Tracer(Shape input) : graph(input) {}

  /// A move that has been made before is not made again.
  ValueId add(const Op& op, std::vector<ValueId> inputs);
  ParameterId add_parameter(std::span<const float> values, ParameterTensor tensor = {});
  ValueId constant(Shape shape, std::span<const float> values) {
    return add(Constant{shape, add_parameter(values)}, {});
  }

  /// A tensor that has a value's numbers in their order.
  Array tensor(ValueId value, Dims shape) { return {.shape = std::move(shape), .traced = Traced{this, {value}}}; }
  /// The tensor that an op has made of a placed one, with as many channels as it likes.
  Array tensor(ValueId value, const Placed& like);
  /// Makes a constant of a tensor that is at hand.
  Array traced(const Array& x);
  /// The count of their numbers.
  Index extent(std::span<const ValueId> values) const;

  /// The value of this shape that has a tensor's numbers in their order.
  ValueId materialise(const Traced& x, Shape shape, ChannelOrder* order = nullptr);
  /// The same, with the outer part of a tensor as the channels.
  ValueId materialise(const Array& x, Index channels);
  /// For an op that treats all pixels alike, so that they may stay in the order that they have.
  Placed place(const Array& x, int axis, ChannelOrder* order = nullptr);
  /// The axis that runs along the channels of a tensor's sources, and else its last.
  int channel_axis(const Array& x) const;

  Graph graph;
  std::vector<float> parameters;
  int layer = 0;  // Of what is added.
  std::map<ValueId, Curve> curves;
  /// Whether the device runs such a convolution in int8.
  std::function<bool(const QuantizedFilters&, int taps)> takes_int8;

 private:
  struct Run {
    ValueId value;
    int first;
    int count;
  };

  std::optional<std::vector<Run>> as_runs(const Traced& x, Shape shape, ChannelOrder* order) const;
  ValueId join(const std::vector<Run>& runs);
  ValueId gather(const Traced& x, Shape shape);
  /// That of a tensor's first source, if it has so many pixels.
  Shape shape_for(const Traced& x, Index channels, Index pixels) const;
};

}  // namespace darkling::onnx::reader

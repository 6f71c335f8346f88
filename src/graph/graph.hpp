#pragma once

#include <span>
#include <vector>

#include "base/random.hpp"
#include "graph/ops.hpp"

namespace darkling {

/// The index of a node, which also names the one value that it computes.
using ValueId = int;

struct Node {
  Op op;
  std::vector<ValueId> inputs;
  Shape shape;
  int layer = -1;  // The cfg section that it came from.

  template <class T>
  const T* as() const {
    return std::get_if<T>(&op);
  }
  std::string_view name() const;
  /// The parameters that gradients reach.
  std::vector<ParameterId> learned_parameters() const;
};

/// A run of the flat parameter vector, which is in the order of a .weights file.
struct ParameterTensor {
  enum class Role { weights, bias, scale, mean, variance };

  Role role = Role::weights;
  int layer = 0;
  Index offset = 0;
  Index size = 0;
  int rows = 1;  // The filters, for weights.

  bool is_learned() const { return role != Role::mean && role != Role::variance; }

  template <class T>
  std::span<T> in(std::span<T> all) const {
    return all.subspan(offset, size);
  }
};

/// Nodes in an order in which they can be computed. Node 0 is the input.
class Graph {
 public:
  static constexpr ValueId kInput = 0;

  explicit Graph(Shape input);

  ValueId add(const Op& op, std::vector<ValueId> inputs, int layer);
  ParameterId add_parameter(ParameterTensor::Role role, int layer, Index size, int rows = 1);

  int size() const { return static_cast<int>(nodes_.size()); }
  const Node& operator[](ValueId value) const { return nodes_[value]; }
  Shape input_shape() const { return nodes_[kInput].shape; }
  const std::vector<ParameterTensor>& parameters() const { return parameters_; }
  Index parameter_count() const {
    return parameters_.empty() ? 0 : parameters_.back().offset + parameters_.back().size;
  }

  /// Floating-point operations for one sample, counted as Darknet does: direct convolution, pooling and sums.
  double operations(ValueId value) const;

 private:
  std::vector<Node> nodes_;
  std::vector<ParameterTensor> parameters_;
};

/// Darknet's starting point: uniform weights scaled by fan-in, scales of 1, everything else 0.
std::vector<float> initial_parameters(const Graph& graph, const Random& random);

}  // namespace darkling

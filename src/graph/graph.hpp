// A network as a graph of primitive ops, with the layout of its parameters.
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
  int layer = -1;      // The cfg section that it came from.
  int time_steps = 1;  // Inside an unrolled recurrent layer, a node sees one row for this many of the batch.
  Coding coding = {};  // Of its value in memory. Only a device's own copy of a graph has others than float32.

  int rows(int batch) const { return batch / time_steps; }
  Index size(int batch) const { return rows(batch) * shape.size(); }

  template <class T>
  const T* as() const {
    return std::get_if<T>(&op);
  }
  template <class T>
  bool is() const {
    return std::holds_alternative<T>(op);
  }
  template <class... Ts>
  bool is_any_of() const {
    return (is<Ts>() || ...);
  }
  std::string_view name() const;
  /// The parameters that gradients reach.
  std::vector<ParameterId> learned_parameters() const;
};

/// A run of the flat parameter vector, whose tensors are in the order of the AlexeyAB fork's files.
struct ParameterTensor {
  enum class Role { weights, bias, scale, mean, variance };
  /// How a file orders the values, where that is not by rows.
  enum class Storage {
    plain,
    connected,  // Transposed if the file's header says so.
    transposed,
    deconvolution,  // [channel][filter][taps], the taps reversed.
  };

  Role role = Role::weights;
  int layer = 0;
  Index offset = 0;
  Index size = 0;
  int rows = 1;  // The filters, for weights.
  int taps = 1;
  Storage storage = Storage::plain;
  std::optional<std::pair<float, float>> initial_range = {};  // In place of the usual one for weights.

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

  /// Throws an Error unless the inputs and parameters suit the op. An output that is empty or huge is left to the
  /// caller.
  ValueId add(const Op& op, std::vector<ValueId> inputs, int layer, const Coding& coding = {});
  /// Places the tensor after the others.
  ParameterId add_parameter(ParameterTensor tensor);
  /// Makes a convolution int8. Its float weights leave the parameters, and the later tensors move up.
  void quantize(ValueId convolution, std::shared_ptr<const QuantizedFilters> filters);
  /// The same parameters, and only the input.
  Graph without_nodes() const;

  /// The state of a recurrent layer before the first step.
  ValueId add_state(Shape shape, int time_steps, int layer);
  /// Names the value that takes a state's place after the last step. Call it in the order of add_state().
  void carry(ValueId next) { next_states_.push_back(next); }
  const std::vector<ValueId>& next_states() const { return next_states_; }

  int size() const { return static_cast<int>(nodes_.size()); }
  const Node& operator[](ValueId value) const { return nodes_[value]; }
  const std::vector<Node>& nodes() const { return nodes_; }
  Shape input_shape() const { return nodes_[kInput].shape; }
  const std::vector<ParameterTensor>& parameters() const { return parameters_; }
  Index parameter_count() const {
    return parameters_.empty() ? 0 : parameters_.back().offset + parameters_.back().size;
  }

  /// Floating-point operations for one sample, counted as Darknet does: direct convolution, pooling and sums.
  double operations(ValueId value) const;

 private:
  Shape infer_shape(const Node& node) const;

  std::vector<Node> nodes_;
  std::vector<ParameterTensor> parameters_;
  std::vector<ValueId> next_states_;
  Index given_size_;
};

/// How often each value is read: as one of `outputs`, or by a node that those depend on. Dead nodes get 0.
std::vector<int> count_readers(std::span<const Node> nodes, std::span<const ValueId> outputs);

/// Darknet's starting point: He's uniform weights, scaled by fan-in, scales of 1, everything else 0.
std::vector<float> initial_parameters(const Graph& graph, const Random& random);
/// The same with variances of 1, so that the network can be run as it is.
std::vector<float> untrained_parameters(const Graph& graph);

}  // namespace darkling

// The order of work and the use of memory for one graph and request. Any device may build on it.
#pragma once

#include <functional>
#include <limits>
#include <vector>

#include "runtime/backend.hpp"

namespace darkling {

/// A range of channels in a buffer. A concatenation costs nothing where its inputs are computed in place.
struct Region {
  int buffer = -1;
  int first = 0;
  int channels = 0;

  Region slice(int from, int count) const { return {buffer, first + from, count}; }
  bool operator==(const Region&) const = default;
};

struct Buffer {
  Shape shape;
  int rows = 1;
  Coding coding = {};
  Index offset = -1;  // In the arena, in floats. -1 for a buffer that is never used.
};

/// Nodes computed together. Each feeds only the next, and only the last one's value is stored.
struct Step {
  std::vector<ValueId> nodes;

  ValueId result() const { return nodes.back(); }
};

enum class Write { skip, overwrite, accumulate };

/// One place that a backward step sends a gradient to. Targets are served in order.
struct GradientTarget {
  Write write = Write::skip;
  Region region;
  std::vector<Region> clear_first;  // Parts that hold no gradient yet, when others do.
};

struct BackwardStep {
  Step step;
  Region gradient;                      // Of the step's result.
  std::vector<Region> clear_first;      // Parts of it that nothing has written.
  std::vector<GradientTarget> targets;  // One per input of the step's first node.
  ParameterId first_ready = 0;          // No later step adds to the gradients of the tensors from this one on.
};

struct Plan {
  Request request;          // With outputs that skip over dropout, at inference.
  std::vector<Node> nodes;  // Likewise for their inputs.
  std::vector<Step> forward;
  std::vector<GradientTarget> output_gradients;
  std::vector<BackwardStep> backward;

  std::vector<Region> values;  // By node.
  std::vector<Buffer> buffers;
  Index arena_size = 0;  // The arena is the one allocation that all buffers lie in.

  /// Where one input of a concatenation belongs. If its value lives elsewhere, it has to be copied.
  Region place_in(ValueId concatenation, std::size_t input) const;
};

/// A device's say in a plan.
struct PlanRules {
  /// Whether `next`, the only reader of a step's result, can join that step.
  std::function<bool(const Plan&, const Step&, const Node& next)> can_fuse;
  /// The floats that a buffer takes, with the device's padding and alignment.
  std::function<Index(const Buffer&)> buffer_size;
  /// The arena is made of pieces of this many floats. A buffer that fits one does not cross into the next.
  Index piece = std::numeric_limits<Index>::max();
};

/// A rule for can_fuse: a batch norm takes in the activation of its own layer.
bool joins_batch_norm(const Plan& plan, const Step& step, const Node& next);

Plan plan_inference(const Graph& graph, const Request& request, const PlanRules& rules);
Plan plan_training(const Graph& graph, const Request& request, const PlanRules& rules);

}  // namespace darkling

#include "runtime/passes.hpp"

namespace darkling {
namespace {

/// How often each value is read, by the host or by a node that is itself needed.
std::vector<int> count_readers(const Plan& plan) {
  std::vector<int> readers(plan.nodes.size());
  for (const ValueId value : plan.request.outputs) ++readers[value];
  for (const ValueId value : plan.request.output_gradients) ++readers[value];
  for (auto value = std::ssize(readers) - 1; value >= 0; --value) {
    if (readers[value] == 0) continue;
    for (const ValueId input : plan.nodes[value].inputs) ++readers[input];
  }
  return readers;
}

}  // namespace

void schedule_forward(Plan& plan, const PlanRules& rules) {
  const std::vector<int> readers = count_readers(plan);
  // A step waits at its last node, where everything that it reads is ready.
  std::vector<Step> ending_at(plan.nodes.size());
  for (ValueId value = 0; value < std::ssize(ending_at); ++value) {
    if (readers[value] == 0) continue;
    const Node& node = plan.nodes[value];
    const auto fused = std::ranges::find_if(node.inputs, [&](ValueId input) {
      return readers[input] == 1 && rules.can_fuse(plan, ending_at[input], node);
    });
    if (fused != node.inputs.end()) std::swap(ending_at[value], ending_at[*fused]);
    ending_at[value].nodes.push_back(value);
  }
  std::erase_if(ending_at, [](const Step& step) { return step.nodes.empty(); });
  plan.forward = std::move(ending_at);
}

}  // namespace darkling

// The pass that drops dead nodes and fuses the others into steps.
#include "runtime/passes.hpp"

namespace darkling {
bool joins_batch_norm(const Plan& plan, const Step& step, const Node& next) {
  const Node& last = plan.nodes[step.result()];
  return last.is<BatchNorm>() && next.is<Activate>() && last.layer == next.layer;
}

void schedule_forward(Plan& plan, const PlanRules& rules) {
  std::vector<ValueId> roots = plan.request.outputs;
  roots.insert(roots.end(), plan.request.output_gradients.begin(), plan.request.output_gradients.end());
  const std::vector<int> readers = count_readers(plan.nodes, roots);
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

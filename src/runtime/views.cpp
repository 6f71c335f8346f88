// The pass that makes slices and concatenations views of other buffers.
#include <optional>

#include "runtime/passes.hpp"

namespace darkling {
namespace {

/// Says that a value lies inside another.
struct Alias {
  ValueId parent;
  int first;
};

/// A slice lies in its source. Any other value lies in the first concatenation that takes it, if there is one.
std::vector<std::optional<Alias>> find_aliases(const Plan& plan) {
  std::vector<std::optional<Alias>> aliases(plan.nodes.size());
  for (const Step& step : plan.forward) {
    const Node& node = plan.nodes[step.result()];
    if (const auto* slice = node.as<Slice>()) aliases[step.result()] = {node.inputs.front(), slice->first};
    if (!node.is<Concatenate>()) continue;
    int first = 0;
    for (const ValueId input : node.inputs) {
      if (!aliases[input]) aliases[input] = {step.result(), first};
      first += plan.nodes[input].shape.channels;
    }
  }
  return aliases;
}

bool is_free(const Plan& plan, const Step& step) {
  const Node& node = plan.nodes[step.result()];
  if (!node.is<Concatenate>()) return node.is<Slice>();
  for (std::size_t i = 0; i < node.inputs.size(); ++i) {
    if (plan.values[node.inputs[i]] != plan.place_in(step.result(), i)) return false;
  }
  return true;
}

}  // namespace

void place_values(Plan& plan) {
  const auto aliases = find_aliases(plan);
  plan.values.resize(plan.nodes.size());
  for (const Step& step : plan.forward) {
    if (aliases[step.result()]) continue;
    const Node& node = plan.nodes[step.result()];
    plan.values[step.result()] = {static_cast<int>(plan.buffers.size()), 0, node.shape.channels};
    plan.buffers.push_back({node.shape, node.rows(plan.request.batch), node.coding});
  }
  for (const Step& step : plan.forward) {
    ValueId root = step.result();
    int first = 0;
    for (; aliases[root]; root = aliases[root]->parent) first += aliases[root]->first;
    plan.values[step.result()] = plan.values[root].slice(first, plan.nodes[step.result()].shape.channels);
  }
  std::erase_if(plan.forward, [&](const Step& step) { return is_free(plan, step); });
}

}  // namespace darkling

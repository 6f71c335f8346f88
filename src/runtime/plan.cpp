#include "runtime/plan.hpp"

#include "runtime/passes.hpp"

namespace darkling {
namespace {

void bypass_dropout(Plan& plan) {
  const auto bypass = [&](std::vector<ValueId>& values) {
    for (ValueId& value : values) {
      const Node& node = plan.nodes[value];
      if (node.is_any_of<Dropout, DropBlock>()) value = node.inputs.front();
    }
  };
  for (Node& node : plan.nodes) bypass(node.inputs);
  bypass(plan.request.outputs);
}

}  // namespace

Region Plan::place_in(ValueId concatenation, std::size_t input) const {
  const std::vector<ValueId>& parts = nodes[concatenation].inputs;
  int first = 0;
  for (std::size_t i = 0; i < input; ++i) first += nodes[parts[i]].shape.channels;
  return values[concatenation].slice(first, nodes[parts[input]].shape.channels);
}

Plan plan_inference(const Graph& graph, const Request& request, const PlanRules& rules) {
  Plan plan = {request, graph.nodes()};
  bypass_dropout(plan);
  schedule_forward(plan, rules);
  place_values(plan);
  assign_offsets(plan, rules);
  return plan;
}

Plan plan_training(const Graph& graph, const Request& request, const PlanRules& rules) {
  Plan plan = {request, graph.nodes()};
  schedule_forward(plan, rules);
  place_values(plan);
  schedule_backward(plan);
  assign_offsets(plan, rules);
  return plan;
}

}  // namespace darkling

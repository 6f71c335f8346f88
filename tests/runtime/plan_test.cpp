// The planner's views, memory reuse and backward schedule.
#include "runtime/plan.hpp"

#include "devices/expectations.hpp"

namespace darkling::test {
namespace {

PlanRules unfused() {
  return {[](const Plan&, const Step&, const Node&) { return false; },
          [](const Buffer& buffer) { return buffer.shape.size(); }};
}

TEST(Planner, MakesRoutesFree) {
  GraphMaker maker({4, 5, 5}, Random(0));
  const ValueId whole = maker.pointwise(Graph::kInput, 8);
  const ValueId branch = maker.pointwise(maker.add(Slice{4, 4}, {whole}), 2);
  const ValueId joined = maker.add(Concatenate{}, {branch, whole});
  const Plan plan = plan_inference(maker.graph, {1, {joined}}, unfused());
  EXPECT_EQ(plan.forward.size(), 3U) << "the input and two convolutions";
  EXPECT_TRUE(plan.values[whole] == plan.values[joined].slice(2, 8));
}

TEST(Planner, ReusesMemoryAndDropsDeadNodes) {
  GraphMaker maker({4, 5, 5}, Random(0));
  for (int i = 0; i < 20; ++i) maker.pointwise(maker.last(), 4);
  const Plan plan = plan_inference(maker.graph, {1, {10}}, unfused());
  EXPECT_EQ(plan.forward.size(), 11U);
  EXPECT_EQ(plan.arena_size, 2 * 100);
}

TEST(Planner, GoesBackNoFurtherThanTheFirstLayerThatLearns) {
  GraphMaker maker({4, 5, 5}, Random(0));
  for (int i = 0; i < 4; ++i) maker.pointwise(maker.last(), 4);
  const Plan plan = plan_training(maker.graph, {1, {4}, {4}, {Learning::frozen, Learning::forward_only}}, unfused());
  ASSERT_EQ(plan.backward.size(), 2U);
  EXPECT_EQ(plan.backward[0].targets[0].write, Write::overwrite);
  EXPECT_EQ(plan.backward[1].targets[0].write, Write::skip);
}

}  // namespace
}  // namespace darkling::test

// The reference's hand-written gradients against finite differences.

#include <set>

#include "devices/expectations.hpp"

namespace darkling::test {
namespace {

TEST(Gradient, OfEveryOp) {
  for (const auto& [name, problem] : problem_for_each_op({3, 4, 4}, 4)) {
    SCOPED_TRACE(name);
    // The gradients of binary weights are, on purpose, not a gradient.
    if (name != "xnor") expect_true_gradient(problem);
  }
}

TEST(Gradient, CasesCoverEveryOp) {
  std::set<std::size_t> seen;
  for (const auto& [name, problem] : problem_for_each_op({3, 4, 4}, 4)) {
    for (ValueId value = 0; value < problem.graph.size(); ++value) seen.insert(problem.graph[value].op.index());
  }
  EXPECT_EQ(seen.size(), std::variant_size_v<Op>);
}

TEST(Gradient, OfEveryActivation) {
  for (const std::string& name : activation_names()) {
    const Activation activation = *find_activation(name);
    // All kinks lie at whole numbers.
    for (int i = -40; i < 40; ++i) {
      const float x = 0.2f * static_cast<float>(i) + 0.1f;
      const float measured = (activate(activation, x + 0.01f) - activate(activation, x - 0.01f)) / 0.02f;
      EXPECT_NEAR(activation_slope(activation, x), measured, 3e-4) << name << " at " << x;
    }
  }
}

}  // namespace
}  // namespace darkling::test

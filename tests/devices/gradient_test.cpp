// The reference's hand-written gradients against finite differences.

#include <set>

#include "devices/expectations.hpp"
#include "devices/reference/reference.hpp"

namespace darkling::test {
namespace {

TEST(Gradient, OfEveryOp) {
  for (const auto& [name, problem] : problem_for_each_op({3, 4, 4}, 4)) {
    SCOPED_TRACE(name);
    // The gradients of binary weights are, on purpose, not a gradient.
    if (name != "xnor") expect_true_gradient(problem);
  }
}

TEST(Gradient, ATenthTooMuchInAnyOneTensorFailsEvenInBfloat16) {
  GraphMaker maker({16, 8, 8}, Random(0));
  maker.pointwise(maker.normalise(maker.convolve(Graph::kInput, square_window(3), 32, 1, false), Activation::swish), 8);
  const Problem problem(maker.graph, {2, {maker.last()}, {maker.last()}}, Random(0));
  const std::vector<float> expected = train_once(*reference::make_backend(), problem).gradients;
  for (const ParameterTensor& tensor : problem.graph.parameters()) {
    if (!tensor.is_learned()) continue;
    std::vector<float> faulty = expected;
    for (float& gradient : tensor.in(std::span(faulty))) gradient *= 1.1f;
    EXPECT_GT(distance_by_tensor(problem.graph, faulty, expected), tolerance_in(Precision::bf16)) << tensor.offset;
  }
}

TEST(Gradient, CasesCoverEveryOp) {
  std::set<std::size_t> seen;
  auto problems = problem_for_each_op({3, 4, 4}, 4);
  problems.merge(problem_for_each_inference_op({3, 4, 4}, 4));
  for (const auto& [name, problem] : problems) {
    for (ValueId value = 0; value < problem.graph.size(); ++value) seen.insert(problem.graph[value].op.index());
  }
  EXPECT_EQ(seen.size(), std::variant_size_v<Op>);
}

TEST(Gradient, OfEveryActivation) {
  std::vector<Activation> all;
  for (const std::string& name : activation_names()) all.push_back(*find_activation(name));
  for (const float slope : kUnnamedSlopes) all.push_back(Activation::leaky_relu(slope));
  for (const Activation activation : all) {
    // All kinks lie at whole numbers.
    for (int i = -40; i < 40; ++i) {
      const float x = 0.2f * static_cast<float>(i) + 0.1f;
      const float measured = (activate(activation, x + 0.01f) - activate(activation, x - 0.01f)) / 0.02f;
      EXPECT_NEAR(activation_derivative(activation, x), measured, 3e-4) << activation_name(activation) << " at " << x;
    }
  }
}

}  // namespace
}  // namespace darkling::test

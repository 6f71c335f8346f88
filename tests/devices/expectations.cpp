#include "devices/expectations.hpp"

#include "devices/reference/reference.hpp"

namespace darkling::test {
namespace {

/// The gradients are the gradient of Σ output·weight.
double objective(TrainingProgram& program, const Problem& problem, std::span<const float> parameters) {
  program.write(OptimiserState::parameters, parameters);
  program.forward(problem.input, {});
  const std::vector<float> weights = output_gradient_values(problem, 0);
  double sum = 0;
  for (std::size_t i = 0; i < weights.size(); ++i) sum += double{weights[i]} * program.output(0)[i];
  return sum;
}

}  // namespace

::testing::AssertionResult close(std::span<const float> got, std::span<const float> expected, double tolerance) {
  const double off = testcases::distance(got, expected);
  if (off <= tolerance) return ::testing::AssertionSuccess();
  return ::testing::AssertionFailure() << got.size() << " values for " << expected.size() << ", off by " << off
                                       << ", over " << tolerance;
}

void expect_true_gradient(const Problem& problem) {
  constexpr float kNudge = 1e-3f;
  const auto backend = reference::make_backend();
  const std::vector<float> gradients = train_once(*backend, problem, 1).gradients;
  const auto program = backend->compile_training(problem.graph, problem.parameters, problem.request);
  std::vector<float> measured(gradients.size());
  for (std::size_t i = 0; i < measured.size(); ++i) {
    std::vector<float> nudged = problem.parameters;
    nudged[i] += kNudge;
    const double above = objective(*program, problem, nudged);
    nudged[i] -= 2 * kNudge;
    measured[i] = static_cast<float>((above - objective(*program, problem, nudged)) / (2 * kNudge));
  }
  for (const ParameterTensor& tensor : problem.graph.parameters()) {
    if (!tensor.is_learned()) std::ranges::fill(tensor.in(std::span(measured)), 0.0f);
  }
  EXPECT_LE(distance_by_tensor(problem.graph, gradients, measured), 2e-3);
}

}  // namespace darkling::test

// The CPU runs the reference's code for these ops, so comparing the two would prove nothing. Here the values are worked
// out by hand, and gradient_test.cpp holds the gradients to them.
#include <gmock/gmock.h>

#include <cmath>
#include <numeric>

#include "devices/cpu/cpu.hpp"
#include "devices/expectations.hpp"

namespace darkling::test {
namespace {

/// Of an op on the values 1, 2, 3 and so on.
void expect_result(Shape shape, const std::function<ValueId(GraphMaker&)>& make, const std::vector<float>& expected) {
  GraphMaker maker(shape, Random(0));
  const ValueId result = make(maker);
  Problem problem(maker.graph, {1, {result}}, Random(0));
  std::iota(problem.input.begin(), problem.input.end(), 1.0f);
  EXPECT_THAT(infer(*cpu::make_backend(1), problem), ::testing::Pointwise(::testing::FloatNear(1e-6f), expected));
}

void expect_result(Shape shape, const Op& op, const std::vector<float>& expected) {
  SCOPED_TRACE(Node{op}.name());
  expect_result(
      shape, [&](GraphMaker& maker) { return maker.add(op, {Graph::kInput}); }, expected);
}

TEST(FallbackOps, Pool) {
  const WindowAxis slide = {3, 2, 1, 1, 1};
  expect_result({1, 3, 3}, AveragePool{{slide, slide}}, {3, 4, 6, 7});
  expect_result({1, 3, 3}, AveragePool{{slide, slide}, true}, {21 / 16.0f, 33 / 16.0f, 57 / 16.0f, 69 / 16.0f});
}

TEST(FallbackOps, Move) {
  expect_result({1, 1, 2}, ZeroInsert{{1, 1, 0}, {2, 0, 1}}, {0, 0, 0, 0, 1, 0, 2, 0});
  expect_result({1, 2, 3}, Rearrange{{7, 1, 1}, {{3, 1}, {2, 3}}}, {1, 4, 2, 5, 3, 6, 0});
  expect_result({2, 1, 2},
                [](GraphMaker& maker) {
                  return maker.add(Multiply{}, {Graph::kInput, maker.add(Slice{1, 1}, {Graph::kInput})});
                },
                {3, 8, 9, 16});
}

TEST(FallbackOps, Normalise) {
  using enum ChannelNorm::Term;
  const float low = 1 / (1 + std::exp(2.0f));
  expect_result({4, 1, 1}, Softmax{2, 0.5f}, {low, 1 - low, low, 1 - low});
  expect_result({2, 1, 2}, ChannelNorm{shifted_exponential}, {low, low, 1 - low, 1 - low});
  expect_result({2, 1, 1}, ChannelNorm{.beta = 0.5f}, {1 / std::sqrt(5.0f), 2 / std::sqrt(5.0f)});
  expect_result({3, 1, 1}, ChannelNorm{squared, 2, 0.5f, 1, 0, 0, 1}, {1 / 4.5f, 2 / 8.5f, 3 / 6.5f});
  expect_result({2, 1, 1}, ChannelNorm{.term = floored, .kappa = 1, .floor = 1.5f}, {1.5f / 4.5f, 2 / 4.5f});
}

}  // namespace
}  // namespace darkling::test

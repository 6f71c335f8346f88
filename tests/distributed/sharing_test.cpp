#include "api/internals.hpp"
#include "devices/expectations.hpp"
#include "distributed/data_parallel.hpp"
#include "support/support.hpp"

namespace darkling::test {
namespace {

TEST(WorkShare, EverySampleIsCountedOnceOnAnyNumberOfRanks) {
  const Recipe recipe = {.sequences = 9, .subdivisions = 3, .time_steps = 2};
  for (int ranks = 1; ranks <= 12; ++ranks) {
    Index next = 0;
    for (int rank = 0; rank < ranks; ++rank) {
      const WorkShare share = share_work(recipe, recipe.micro_batch_size(), rank, ranks);
      EXPECT_FALSE(share.samples().empty());
      EXPECT_EQ(share.rows.size() % recipe.runs().length, 0);
      if (!share.idle) {
        EXPECT_EQ(std::exchange(next, share.samples().end), share.samples().begin);
      }
    }
    EXPECT_EQ(next, recipe.batch());
  }
}

TEST(Buckets, AreReportedOnlyOnceTheirGradientsAreFinal) {
  const Network network = network_of(
      "[net] width=4 height=4 channels=256 [convolutional] filters=512 size=3 pad=1 [convolutional] filters=256 size=3 "
      "pad=1 "
      "[convolutional] filters=512 size=3 pad=1 share_index=0 [convolutional] filters=256 size=3 pad=1");
  const std::vector<Range> buckets = make_buckets(network.graph.parameters());
  ASSERT_GT(buckets.size(), 2);
  EXPECT_EQ(buckets.back().begin, 0);

  const Device device("cpu");
  const Problem problem(network.graph, {1, network.output_values(), network.output_values()}, Random(0));
  const auto program = backend_of(device).compile_training(problem.graph, problem.parameters, problem.request);
  std::vector<float> early(problem.parameters.size());
  Index reported = std::ssize(network.graph.parameters());
  int reports = 0;
  program->watch_gradients([&](ParameterId first) {
    reports += first < reported ? 1 : 0;
    program->fetch(OptimiserState::gradients, {first, std::exchange(reported, first)}, early);
  });
  program->forward(problem.input, {});
  std::ranges::fill(program->output_gradient(0), 1.0f);
  program->backward();
  EXPECT_EQ(reports, 3);
  EXPECT_TRUE(early == program->read(OptimiserState::gradients));
}

}  // namespace
}  // namespace darkling::test

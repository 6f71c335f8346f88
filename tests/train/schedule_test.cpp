#include "train/schedule.hpp"

#include <set>

#include "runtime/update_rule.hpp"
#include "support/support.hpp"

namespace darkling::test {
namespace {

float rate_of(const std::string& keys, Index step) {
  return learning_rate(network_of("[net] inputs=1 learning_rate=2 max_batches=100 " + keys + " [cost]").recipe.schedule,
                       step, Random(0));
}

TEST(Rates, FollowEveryPolicy) {
  EXPECT_FLOAT_EQ(rate_of("", 50), 2);
  EXPECT_FLOAT_EQ(rate_of("burn_in=10 power=2", 5), 0.5f);
  EXPECT_FLOAT_EQ(rate_of("policy=step step=20 scale=.5", 59), 0.5f);
  EXPECT_FLOAT_EQ(rate_of("policy=steps steps=10,20,30 scales=.5,.1,.1", 20), 0.1f);
  EXPECT_FLOAT_EQ(rate_of("policy=exp gamma=.5", 3), 0.25f);
  EXPECT_FLOAT_EQ(rate_of("policy=poly power=2", 50), 0.5f);
  EXPECT_FLOAT_EQ(rate_of("policy=poly power=2", 150), 0);
  EXPECT_FLOAT_EQ(rate_of("policy=sigmoid gamma=1 step=30", 30), 1);
  EXPECT_FLOAT_EQ(rate_of("policy=sgdr sgdr_cycle=10 learning_rate_min=1", 20), 1.5f);
  EXPECT_FLOAT_EQ(rate_of("policy=sgdr sgdr_cycle=10 learning_rate_min=1", 30), 1);
  EXPECT_NE(rate_of("policy=random", 1), rate_of("policy=random", 2));
  EXPECT_LT(rate_of("policy=random", 1), 2);
}

TEST(MultiScale, DrawsDarknetsSizesEveryTenSteps) {
  const Network network =
      network_of("[net] width=416 height=416 channels=6 max_batches=5000 [yolo] classes=1 random=1");
  std::set<int> widths;
  for (Index step = 1; step < 5000; step += 10) {
    widths.insert(input_shape_at(network, step, Random(0)).width);
    EXPECT_EQ(input_shape_at(network, step + 9, Random(0)).width, input_shape_at(network, step, Random(0)).width);
  }
  EXPECT_THAT(widths, ElementsAre(320, 352, 384, 416, 448, 480, 512, 544, 576, 608));
  EXPECT_EQ(input_shape_at(network, 4950, Random(0)).width, 608);
}

TEST(Freezing, FollowsThePerLayerKeys) {
  using enum Learning;
  const Network network = network_of(
      "[net] inputs=1 [conn] [conn] stopbackward=1 [conn] stopbackward=50 [conn] dont_update=60 learning_rate=3 "
      "[cost]");
  EXPECT_THAT(learning_at(network, 49), ElementsAre(frozen, forward_only, forward_only, full, full));
  EXPECT_THAT(learning_at(network, 50), ElementsAre(frozen, forward_only, full, full, full));
  EXPECT_FALSE(update_at(network, 61, 1).layers[0].active);
  EXPECT_FALSE(update_at(network, 60, 1).layers[3].active);
  EXPECT_TRUE(update_at(network, 61, 1).layers[3].active);
  EXPECT_EQ(update_at(network, 61, 1).layers[3].rate, 3);
}

TEST(Optimisers, TakeDarknetsSteps) {
  Update update = {{.momentum = 0.5f, .decay = 0.1f}, 10, 1, false, {{.rate = 0.2f}}};
  float value = 2;
  float velocity = -1;
  UpdateRule(update, {}).sgd(value, -6, velocity);
  EXPECT_FLOAT_EQ(value, 2 + 0.02f * (1 + 6 - 2));
  EXPECT_FLOAT_EQ(velocity, -2.5f);

  // Adam's first step has the length of the rate, whatever the gradient's.
  update.optimiser.method = Optimiser::Method::adam;
  value = 2;
  float first = 0;
  float second = 0;
  UpdateRule(update, {}).adam(value, 50, first, second);
  EXPECT_NEAR(value, 1.8f, 1e-5f);
  EXPECT_NEAR(first, 5.2f, 1e-5f);
}

}  // namespace
}  // namespace darkling::test

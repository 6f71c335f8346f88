// The modern recipe, and the length of a run.
#include "formats/darknet/weights.hpp"
#include "platform/whole_files.hpp"
#include "runtime/update_rule.hpp"
#include "support/support.hpp"
#include "train/checkpoint.hpp"

namespace darkling::test {
namespace {

TrainOptions anchor_free_project(const Folder& folder, std::string_view net = "", std::string_view head = "") {
  TrainOptions options = squares_project(folder);
  write_file(options.cfg, tiny_anchor_free(net, head));
  return options;
}

Network network_in(const fs::path& run) { return build_network(read_cfg(run / "model.cfg")); }

std::vector<double> rates_of(TrainOptions options) {
  std::vector<double> rates;
  options.on_progress = [&](const Progress& progress) { return rates.push_back(progress.learning_rate), true; };
  train(options);
  return rates;
}

TEST(Recipe, AdamWDecaysOnlyWeightsAndApartFromTheirGradient) {
  const Update update = {{.method = Optimiser::Method::adamw, .decay = 0.5f}, 10, 1, false, {{.rate = 0.2f}}};
  const auto stepped = [&](ParameterTensor::Role role) {
    std::array<float, 3> state = {2, 0, 0};
    UpdateRule(update, {role}).adam(state[0], 50, state[1], state[2]);
    return state[0];
  };
  EXPECT_NEAR(stepped(ParameterTensor::Role::weights), 2 * 0.9f - 0.2f, 1e-5f);
  EXPECT_NEAR(stepped(ParameterTensor::Role::bias), 1.8f, 1e-5f);
}

TEST(Recipe, ClippingBoundsTheLengthOfAStep) {
  const Folder folder;
  TrainOptions options = squares_project(folder, "clip_norm=0.01 learning_rate=2 decay=0 momentum=0");
  const auto after = [&](Index steps) {
    options.steps = steps;
    options.resume = true;
    train(options);
    return read_weights(options.out / "final.weights", network_in(options.out));
  };
  const std::vector<float> first = after(1);
  const std::vector<float> second = after(2);
  const Network network = network_in(options.out);
  double squares = 0;
  for (const ParameterTensor& tensor : network.graph.parameters()) {
    for (Index i = tensor.offset; tensor.is_learned() && i < tensor.offset + tensor.size; ++i)
      squares += square(second[i] - first[i]);
  }
  EXPECT_NEAR(std::sqrt(squares), 0.02, 1e-5);
}

TEST(Recipe, TheAnchorFreeHeadLearnsAndItsAverageIsWhatIsScored) {
  const Folder folder;
  const TrainOptions options = anchor_free_project(folder, "", "first_scale=0.75");
  const Evaluation result = *train(options).validation;
  EXPECT_GT(result.metrics.value("ap50"), 0.9);
  EXPECT_EQ(Model(ModelFiles::for_weights(result.weights)).evaluate(options.data).metrics.value("ap"),
            result.metrics.value("ap"));
  const Checkpoint checkpoint = read_checkpoint(options.out / "checkpoint");
  const float saved = read_weights(options.out / "final.weights", network_in(options.out)).back();
  EXPECT_EQ(saved, checkpoint.arrays[static_cast<int>(OptimiserState::average)].back());
  EXPECT_NE(saved, checkpoint.arrays[static_cast<int>(OptimiserState::parameters)].back());
  EXPECT_EQ(checkpoint.state.best_fitness,
            Model(ModelFiles::in_folder(options.out)).evaluate(options.data).metrics.value("ap"));
  EXPECT_THAT(read_file(options.out / "report.html"), Mentions("best.weights", "threshold", "F1"));
}

TEST(Recipe, ItResumesExactlyAlsoOnceLengthened) {
  const Folder folder;
  const auto bytes_after = [&](const char* name, int threads, Index stop_every) {
    TrainOptions options = anchor_free_project(folder, "max_batches=20 freeze=1", "window=24 first_scale=0.6");
    options.out = folder / name;
    options.device = Device("cpu", threads);
    options.resume = true;
    options.on_progress = [&](const Progress& progress) { return progress.step % stop_every != 0; };
    for (const Index steps : {20, 45}) {
      for (options.steps = steps; !train(options).finished;) options.steps.reset();
    }
    return read_file(options.out / "final.weights") + read_file(options.out / "checkpoint");
  };
  EXPECT_TRUE(bytes_after("unbroken", 1, 100) == bytes_after("broken", 3, 7));
}

TEST(RunLength, AFinishedRunGoesOnAtARateThatRisesAndRunsDown) {
  for (const char* policy : {"policy=sgdr", "policy=poly power=1"}) {
    const Folder folder;
    TrainOptions options = squares_project(folder, fmt::format("{} max_batches=40", policy));
    train(options);
    options.resume = true;
    options.steps = 120;
    const std::vector<double> rates = rates_of(options);
    ASSERT_THAT(rates, SizeIs(80));
    const auto peak = std::ranges::max_element(rates);
    EXPECT_GT(*peak, 0.005) << policy;
    EXPECT_LT(rates.front(), *peak / 2) << policy;
    EXPECT_TRUE(std::is_sorted(peak, rates.end(), std::greater())) << policy;
    EXPECT_LT(rates.back(), 2e-5) << policy;
  }
}

TEST(RunLength, EpochsBatchAndRateRefitACfg) {
  const Folder folder;
  TrainOptions options =
      squares_project(folder, "max_batches=10000 burn_in=4000 policy=steps steps=8000,9000 scales=.1,.1");
  give_validation_set(folder);
  options.epochs = 10;
  options.batch = 4;
  options.learning_rate = 0.003f;
  EXPECT_EQ(train(options).step, 40);
  const Recipe recipe = network_in(options.out).recipe;
  EXPECT_EQ(recipe.batch(), 4);
  EXPECT_EQ(recipe.schedule.rate, 0.003f);
  EXPECT_EQ(recipe.schedule.burn_in, 8);
  EXPECT_THAT(recipe.schedule.steps, ElementsAre(32, 36));
  options.resume = true;
  EXPECT_EQ(train(options).step, 40);
  options.batch = 8;
  EXPECT_THAT(error_of([&] { train(options); }), HasSubstr("batch=4"));
  options.steps = 5;
  EXPECT_THAT(error_of([&] { train(options); }), HasSubstr("one of steps, epochs and minutes"));
}

TEST(RunLength, MinutesAreTurnedIntoStepsOnce) {
  const Folder folder;
  TrainOptions options = anchor_free_project(folder);
  options.minutes = 0.02;
  options.resume = true;
  Index last = 0;
  options.on_progress = [&](const Progress& progress) { return last = progress.last_step, false; };
  train(options);
  const Index length = network_in(options.out).recipe.schedule.length;
  EXPECT_EQ(last, length);
  train(options);
  EXPECT_EQ(last, length);
  options.minutes = 0.06;
  train(options);
  EXPECT_EQ(last, 3 * length);
}

TEST(RunLength, StallingEndsARunAndBurnInIsWarnedOf) {
  const Folder folder;
  TrainOptions options = squares_project(folder, "max_batches=900 burn_in=4000 freeze=9");
  give_validation_set(folder);
  std::string log;
  options.on_message = append_to(log);
  options.early_stop = 2;
  const TrainResult result = train(options);
  EXPECT_TRUE(result.finished);
  EXPECT_EQ(result.step, 300);
  EXPECT_THAT(log, Mentions("stopping early", "inside burn_in=4000", "450 epochs"));
  EXPECT_TRUE(is_file(options.out / "final.weights"));
}

}  // namespace
}  // namespace darkling::test

// Whole training runs.
#include "api/internals.hpp"
#include "formats/darknet/weights.hpp"
#include "platform/whole_files.hpp"
#include "support/support.hpp"
#include "train/learner.hpp"
#include "train/run_folder.hpp"

namespace darkling::test {
namespace {

std::string trained_bytes(const TrainOptions& options) {
  EXPECT_TRUE(train(options).finished);
  return read_file(options.out / "final.weights") + read_file(options.out / "metrics.csv");
}

TEST(Runs, ADetectorLearnsAndItsFolderIsAModel) {
  const Folder folder;
  TrainOptions options = squares_project(folder, "max_batches=400 policy=sgdr burn_in=20");
  const TrainResult result = train(options);
  ASSERT_TRUE(result.validation);
  EXPECT_GT(result.validation->metrics.value("map50"), 0.9);

  const Model model(ModelFiles::in_folder(options.out));
  const std::vector<Detection> found = model.detect(load_image(options.data.front() / "03.png"));
  ASSERT_THAT(found, Not(IsEmpty()));
  EXPECT_EQ(found[0].label, "green");
  const Evaluation evaluation = model.evaluate(options.data, {.results = folder / "results.json"});
  EXPECT_EQ(evaluation.samples, result.validation->samples) << "only what was held out";
  EXPECT_LT(evaluation.samples, 8);
  EXPECT_EQ(evaluation.metrics.value("map50"), result.validation->metrics.value("map50"));
  EXPECT_THAT(read_file(folder / "results.json"), Mentions("image_id", "bbox"));
}

TEST(Runs, AClassifierLearnsFromFoldersWithoutACfg) {
  const Folder folder;
  std::string notes;
  const TrainOptions options = {.data = write_colours(folder, 10),
                                .out = folder / "run",
                                .template_name = "classifier",
                                .steps = 20,
                                .on_message = [&](const std::string& note) { notes += note; }};
  EXPECT_EQ(train(options).validation->metrics.value("top1"), 1);
  EXPECT_THAT(notes, HasSubstr("classifier template"));
  EXPECT_EQ(Model(ModelFiles::in_folder(options.out)).classify(plain_image({30, 30}, {170, 60, 60}))[0].label, "red");
}

TEST(Runs, TextTeachesTheNextCharacter) {
  const Folder folder;
  std::string text;
  for (int i = 0; i < 50; ++i) text += "abc ";
  const TrainOptions options = {
      .data = folder.write("text.txt", text),
      .out = folder / "run",
      .cfg = folder.write(
          "net.cfg",
          cfg_text("[net] inputs=128 batch=8 learning_rate=1 [conn] output=128 activation=linear [softmax]")),
      .steps = 30};
  EXPECT_EQ(train(options).validation->metrics.value("top1"), 1);
}

TEST(Runs, TheSeedAloneDecidesTheBytes) {
  const Folder folder;
  TrainOptions options = squares_project(folder, "mosaic=1 hue=.1 blur=1 gaussian_noise=5", "random=1");
  options.overwrite = true;
  const std::string on_one_thread = trained_bytes(options);
  options.device = Device("cpu", 3);
  options.cache_bytes = 0;
  EXPECT_TRUE(trained_bytes(options) == on_one_thread);
  options.seed = 1;
  EXPECT_FALSE(trained_bytes(options) == on_one_thread);
}

TEST(Runs, AResumedRunEqualsAnUnbrokenOne) {
  for (const char* keys : {"mosaic=1 policy=random", "adam=1 ema_alpha=.9"}) {
    const Folder folder;
    TrainOptions options = squares_project(folder, fmt::format("{} max_batches=24", keys), "random=1");
    options.seed = 7;
    const std::string unbroken = trained_bytes(options);
    const fs::path first = std::exchange(options.out, folder / "broken");
    options.on_progress = [](const Progress& progress) { return progress.step % 7 != 0; };
    EXPECT_EQ(train(options).step, 7);
    EXPECT_NO_THROW(Model(ModelFiles::in_folder(options.out)));
    options.resume = true;
    options.seed = 99;
    EXPECT_EQ(train(options).step, 14);
    options.on_progress = {};
    EXPECT_TRUE(trained_bytes(options) == unbroken) << keys;
    EXPECT_TRUE(read_file(first / "checkpoint") == read_file(options.out / "checkpoint")) << keys;
  }
}

// The fixture was stopped after step 4 of 8 by the first release, which also wrote what it then went on to.
TEST(Runs, ACheckpointOfVersion1GoesOnAsItWould) {
  const Folder folder;
  const fs::path fixture = fs::path(DARKLING_FIXTURES) / "run-of-version-1";
  fs::copy(fixture / "run", folder / "run");
  train({.data = fixture, .out = folder / "run", .resume = true});
  const Network network = build_network(read_cfg(folder / "run/model.cfg"));
  EXPECT_THAT(read_weights(folder / "run/final.weights", network),
              Pointwise(FloatNear(1e-5f), read_weights(fixture / "resumed.weights", network)));
}

// The second release wrote this run, whose validations had losses of 0.446365 and 0.511186.
TEST(Runs, ACheckpointOfVersion3KeepsItsValidations) {
  const Folder folder;
  const fs::path fixtures = DARKLING_FIXTURES;
  fs::copy(fixtures / "run-of-version-3", folder / "run");
  for (const Index steps : {4, 5})
    train({.data = fixtures / "run-of-version-1", .out = folder / "run", .steps = steps, .resume = true});
  EXPECT_THAT(read_file(folder / "run/metrics.csv"),
              Mentions("\n1,2.57235,0.1,\n2,1.04701,0.1,0.446365\n3,1.19012,0.1,0.511186\n4,"));
  EXPECT_THAT(read_checkpoint(folder / "run/checkpoint").history.validations, SizeIs(4));
}

TEST(Runs, NothingIsOverwrittenUnasked) {
  const Folder folder;
  TrainOptions options = squares_project(folder);
  const std::string first = trained_bytes(options);
  EXPECT_THAT(error_of([&] { train(options); }), Mentions("--resume", "--overwrite"));
  options.overwrite = true;
  options.weights = options.out / "final.weights";
  EXPECT_THAT(error_of([&] { train(options); }), HasSubstr("is an input"));
  options.weights.clear();
  const RunFolder in_use(options.out);
  EXPECT_THAT(error_of([&] { train(options); }), HasSubstr("another training"));
  EXPECT_TRUE(first.starts_with(read_file(options.out / "final.weights")));
}

TEST(Runs, ResumingWithoutACheckpointTouchesNothing) {
  const Folder folder;
  TrainOptions options = squares_project(folder);
  const fs::path own = folder.write("run/model.cfg", "the user's");
  options.resume = true;
  EXPECT_THAT(error_of([&] { train(options); }), HasSubstr("checkpoint"));
  EXPECT_THAT(list_folder(options.out), ElementsAre(own));
  EXPECT_EQ(read_file(own), "the user's");
}

TEST(Runs, ADamagedCheckpointIsRefused) {
  const Folder folder;
  TrainOptions options = squares_project(folder);
  train(options);
  options.resume = true;
  const std::string whole = read_file(options.out / "checkpoint");
  const auto error_with = [&](std::string bytes, std::size_t at) {
    ++bytes[at];
    write_file(options.out / "checkpoint", bytes);
    return error_of([&] { train(options); });
  };
  EXPECT_THAT(error_with(whole, whole.size() / 2), HasSubstr("checksum"));
  EXPECT_THAT(error_with(whole, 8), HasSubstr("version 5"));
  EXPECT_THAT(error_with(whole.substr(0, 500), 20), HasSubstr("cut short"));
}

TEST(Runs, DivergenceStopsWithItsCauseAndSavesNothingBad) {
  const Folder folder;
  const TrainOptions options = squares_project(folder, "learning_rate=1e12");
  EXPECT_THAT(error_of([&] { train(options); }), Mentions("since step", "learning_rate"));
  EXPECT_FALSE(fs::exists(options.out / "final.weights"));
  EXPECT_TRUE(std::ranges::all_of(read_checkpoint(options.out / "checkpoint").arrays[0],
                                  [](float value) { return std::isfinite(value); }));
}

TEST(Runs, OneBadStepIsSkipped) {
  const Folder folder;
  save_npy(folder / "x.npy", {{3, 1}, {1, 3e38f, 1}});
  save_npy(folder / "y.npy", {{3, 1}, {1, 1, 1}});
  const fs::path cfg = folder.write(
      "net.cfg", cfg_text("[net] inputs=1 learning_rate=.25 momentum=0 decay=0 [conn] activation=linear [cost]"));
  const Network network = build_network(read_cfg(cfg));
  write_weights(folder / "start", network, std::array{0.0f, 0.0f}, 0);
  train({.data = folder.path(),
         .out = folder / "run",
         .cfg = cfg,
         .weights = folder / "start",
         .steps = 3,
         .shuffle = false});
  EXPECT_THAT(read_weights(folder / "run/final.weights", network), ElementsAre(0.375f, 0.375f));
}

TEST(Runs, FrozenLayersKeepEveryValue) {
  const Folder folder;
  TrainOptions options = squares_project(folder);
  train(options);
  std::string cfg = tiny_detector();
  options.cfg = folder.write("frozen.cfg", cfg.insert(cfg.find("filters=16"), "stopbackward=1\n"));
  options.weights = std::exchange(options.out, folder / "tuned") / "final.weights";
  train(options);
  const std::string before = read_file(options.weights);
  const std::string after = read_file(options.out / "final.weights");
  constexpr std::size_t kFirstLayerBytes = std::size_t{8} * 31 * 4;
  EXPECT_TRUE(before.substr(20, kFirstLayerBytes) == after.substr(20, kFirstLayerBytes));
  EXPECT_FALSE(before == after);
}

TEST(Runs, TheAverageReplacesTheWeightsAThousandStepsBeforeTheEnd) {
  const Folder folder;
  save_npy(folder / "x.npy", {{1, 1}, {0}});
  save_npy(folder / "y.npy", {{1, 1}, {1e6f}});
  // With an L1 cost the bias grows by 1 a step. Steps 1003 and 1004 are averaged, from 1002: to 1002.5, then 1003.25.
  const fs::path cfg = folder.write("net.cfg", cfg_text("[net] inputs=1 learning_rate=1 momentum=0 max_batches=2004 "
                                                        "ema_alpha=.5 [conn] activation=linear [cost] type=L1"));
  train({.data = folder.path(), .out = folder / "run", .cfg = cfg, .steps = 1005, .shuffle = false});
  EXPECT_EQ(read_weights(folder / "run/final.weights", build_network(read_cfg(cfg)))[0], 1004.25f);
}

TEST(Runs, MicroBatchesShrinkToFitTheMemory) {
  const Network network = network_of(tiny_detector("width=512 height=512 batch=24 subdivisions=1"));
  const Device device;
  const auto size_within = [&](Index megabytes) {
    return choose_micro_batch_size(backend_of(device), network, false, megabytes << 20);
  };
  EXPECT_EQ(size_within(4000), 24);
  EXPECT_THAT(size_within(250), ::testing::AnyOf(4, 6, 8, 12));
  EXPECT_EQ(size_within(1), 1);
}

TEST(Runs, AllFaultsComeAtOnceAndBeforeAnythingIsWritten) {
  const Folder folder;
  TrainOptions options = squares_project(folder);
  folder.write("squares/01.txt", "0 .5 .5 .1 .1\n7 .5 .5 .1 .1");
  folder.write("squares/02.png", "not a picture");
  const CheckReport report = check(options);
  EXPECT_THAT(report.faults, ElementsAre(HasSubstr("01.txt:2"), HasSubstr("02.png")));
  EXPECT_EQ(report.classes[1].training + report.classes[1].validation, 9);
  EXPECT_THAT(error_of([&] { train(options); }), Mentions("01.txt:2", "02.png"));
  EXPECT_FALSE(fs::exists(options.out));
  options.skip_faulty = true;
  EXPECT_TRUE(train(options).finished);
}

TEST(Runs, ACfgWithTooFewClassesIsNamedBeforeTheLabelsThatShowIt) {
  const Folder folder;
  TrainOptions options = squares_project(folder);
  write_file(options.cfg, tiny_detector("", "", 1));
  options.data = write_squares(folder, 60);
  EXPECT_THAT(error_of([&] { train(options); }), Mentions("has 2 classes", "net.cfg has 1"));
}

TEST(Runs, NamesStayTextInTheReport) {
  const Folder folder;
  TrainOptions options = squares_project(folder);
  options.names = folder.write("odd.names", "<commands>alert(1)</commands>\n\"&'");
  for (const fs::path& file : list_folder(options.data.front()))
    fs::rename(file, options.data.front() / ("<b>" + path_text(file.filename())));
  train(options);
  EXPECT_THAT(
      read_file(options.out / "report.html"),
      AllOf(Mentions("&#60;commands&#62;", "&#60;b&#62;", "<svg", "data:image/jpeg"), Not(HasSubstr("<commands")),
            Not(HasSubstr("<b>0"
                          "1.png")),
            Not(HasSubstr("http:"))));
}

}  // namespace
}  // namespace darkling::test

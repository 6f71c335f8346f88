// Training on from a trained model, whose classes may differ from the data's.
#include "platform/whole_files.hpp"
#include "support/support.hpp"

namespace darkling::test {
namespace {

TrainOptions squares_for_anchor_free(const Folder& folder) {
  TrainOptions options = squares_project(folder);
  write_file(options.cfg, tiny_anchor_free());
  options.data = write_squares(folder, 60);
  return options;
}

TEST(FineTuning, ClassesThatKeepTheirNamesKeepTheirOutputs) {
  for (const std::string& cfg :
       {tiny_anchor_free("max_batches=10"), tiny_detector("burn_in=4000 policy=steps steps=9000 scales=.1")}) {
    const Folder folder;
    const TrainOptions first = squares_project(folder);
    write_file(first.cfg, cfg);
    train(first);
    const Model before(ModelFiles::in_folder(first.out));
    const std::vector<std::string>& names = before.class_names();
    std::string log;
    const TrainOptions second = {.data = first.data,
                                 .out = folder / "tuned",
                                 .weights = first.out,
                                 .names = folder.write("more.names", fmt::format("blue\n{}\n{}\n", names[1], names[0])),
                                 .steps = 40,
                                 .on_message = append_to(log)};
    const Recipe recipe = build_network(parse_cfg(make_cfg(second), "net.cfg")).recipe;
    EXPECT_EQ(recipe.schedule.length, 40);
    EXPECT_EQ(recipe.schedule.burn_in, 4);
    EXPECT_THAT(log, HasSubstr("classes that are new: blue"));

    // With every layer frozen, the run shows what it has started from.
    ModelSpec frozen = read_cfg(first.out / "model.cfg");
    frozen.recipe.frozen_layers = 99;
    write_file(first.out / "model.cfg", format_cfg(frozen));
    train(second);
    const Model after(ModelFiles::in_folder(second.out));
    const std::vector<float> input(std::size_t{3} * 32 * 32, 0.3f);
    const auto old_cells = before.candidates(before.predict(input), {32, 32}, {.threshold = 0});
    const auto new_cells = after.candidates(after.predict(input), {32, 32}, {.threshold = 0});
    ASSERT_THAT(new_cells, AllOf(SizeIs(old_cells.size()), Not(IsEmpty())));
    for (std::size_t i = 0; i < old_cells.size(); ++i) {
      EXPECT_FLOAT_EQ(new_cells[i].box.width, old_cells[i].box.width);
      EXPECT_FLOAT_EQ(new_cells[i].scores[2], old_cells[i].scores[0]);
      EXPECT_FLOAT_EQ(new_cells[i].scores[1], old_cells[i].scores[1]);
    }
  }
}

TEST(FineTuning, TheOldClassesAreStillFoundBesideANewOne) {
  const Folder folder;
  const TrainOptions first = squares_for_anchor_free(folder);
  const Evaluation before = *train(first).validation;
  ASSERT_GT(before.metrics.value("ap50"), 0.9);

  const Folder more;
  const TrainOptions second = {.data = write_squares(more, 90, 3),
                               .out = folder / "tuned",
                               .weights = first.out,
                               .steps = 300,
                               .device = first.device};
  EXPECT_GT(train(second).validation->classes[2].metrics.value("ap50"), 0.8) << "the new class";
  const Evaluation after = Model(ModelFiles::in_folder(second.out)).evaluate(first.data);
  for (const ClassMetrics& old : before.classes) {
    const auto same = std::ranges::find(after.classes, old.name, &ClassMetrics::name);
    EXPECT_GT(same->metrics.value("ap50"), old.metrics.value("ap50") - 0.03) << old.name;
  }
}

TEST(FineTuning, AModelIsAFolderOrWeightsOrBothFilesAndIsNeverReplaced) {
  const Folder folder;
  const TrainOptions first = {
      .data = write_colours(folder, 10), .out = folder / "run", .cfg = folder.write("net.cfg", tiny_classifier())};
  train(first);
  fs::copy(folder / "colours/red", folder / "colours/third");
  for (const auto& [cfg, weights] : std::vector<std::pair<fs::path, fs::path>>{
           {"", first.out}, {"", first.out / "final.weights"}, {first.cfg, first.out / "final.weights"}}) {
    TrainOptions options = {
        .data = first.data, .out = folder / "tuned", .cfg = cfg, .weights = weights, .steps = 3, .overwrite = true};
    EXPECT_THAT(train(options).validation->classes, SizeIs(3)) << weights;
    options.overwrite = false;
    options.resume = true;
    EXPECT_TRUE(train(options).finished);
  }
  EXPECT_THAT(error_of([&] { train({.data = first.data, .out = first.out, .weights = first.out, .overwrite = true}); }),
              HasSubstr("is an input"));
}

TEST(FineTuning, TheOldModelStandsInForAClassWithoutLabels) {
  const Folder folder;
  const TrainOptions first = squares_for_anchor_free(folder);
  const double before = train(first).validation->classes[0].metrics.value("ap50");

  // The red squares are still in the pictures, but only the green ones are labelled.
  const Folder more;
  const fs::path greens = write_squares(more, 50);
  for (int i = 0; i < 50; ++i) {
    const fs::path file = greens / fmt::format("{:02}.txt", i);
    write_file(file, i % 2 == 0 ? "" : "0" + read_file(file).substr(1));
  }
  write_file(greens / "squares.names", "Green");
  std::string log;
  TrainOptions second = {.data = greens,
                         .out = folder / "tuned",
                         .weights = first.out,
                         .steps = 200,
                         .device = first.device,
                         .on_message = append_to(log)};
  second.on_progress = [](const Progress& progress) { return progress.step != 100; };
  train(second);
  second.resume = true;
  train(second);
  EXPECT_THAT(log, Mentions("go on learning: green", "stands in", ": red"));
  const Model tuned(ModelFiles::in_folder(second.out));
  EXPECT_THAT(tuned.class_names(), ElementsAre("red", "green"));
  EXPECT_GT(tuned.evaluate(first.data).classes[0].metrics.value("ap50"), before - 0.03);

  second = {.data = greens, .out = folder / "dropped", .weights = first.out, .keep_classes = false, .steps = 1};
  train(second);
  EXPECT_THAT(Model(ModelFiles::in_folder(second.out)).class_names(), ElementsAre("Green"));
}

TEST(FineTuning, DataThatSharesNoClassReplacesThemAndAClassifierDoesNotForgetUnasked) {
  const Folder folder;
  const TrainOptions first = {
      .data = write_colours(folder, 10), .out = folder / "run", .cfg = folder.write("net.cfg", tiny_classifier())};
  train(first);
  std::string log;
  const TrainOptions second = {
      .data = first.data, .out = folder / "tuned", .weights = first.out, .steps = 1, .on_message = append_to(log)};
  fs::rename(folder / "colours/red", folder / "colours/warm");
  EXPECT_THAT(error_of([&] { train(second); }), Mentions("no pictures of red", "--drop-classes"));
  fs::rename(folder / "colours/green", folder / "colours/cool");
  train(second);
  EXPECT_THAT(log, HasSubstr("dropped, since the data shares none"));
  EXPECT_THAT(Model(ModelFiles::in_folder(second.out)).class_names(), ElementsAre("cool", "warm"));
}

}  // namespace
}  // namespace darkling::test

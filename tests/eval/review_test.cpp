#include "platform/whole_files.hpp"
#include "support/support.hpp"

namespace darkling::test {
namespace {

/// A detector that has learned the squares.
class Reviewing : public ::testing::Test {
 protected:
  Model learn() {
    train(options_);
    return Model(ModelFiles::in_folder(options_.out));
  }

  Folder folder_;
  TrainOptions options_ = squares_project(folder_, "max_batches=400 policy=sgdr burn_in=20");
  Model model_ = learn();
};

TEST_F(Reviewing, FindsTheLabelsThatWereSpoiltAndWritesOnlyItsOwnFiles) {
  options_.data = write_squares(folder_, 22);
  std::string label = read_file(options_.data.front() / "00.txt");
  label[0] = '1';
  folder_.write("squares/00.txt", label);
  folder_.write("squares/01.txt", "");

  const ReviewOptions review = {.page = folder_ / "pages/issues.html", .count = 1};
  const std::vector<LabelIssue> issues = model_.review(options_.data, review);
  ASSERT_GE(issues.size(), 2);
  EXPECT_EQ(issues[0].kind, LabelIssue::Kind::misnamed);
  EXPECT_THAT(issues[0].picture, HasSubstr("00.png"));
  EXPECT_EQ(issues[0].found.label, "red");
  EXPECT_EQ(issues[1].kind, LabelIssue::Kind::missing);
  EXPECT_THAT(issues[1].picture, HasSubstr("01.png"));
  EXPECT_THAT(read_file(review.page), Mentions("00.png", "01.png", "data:image/jpeg"));

  const EvaluateOptions scoring = {.results = folder_ / "results.json"};
  model_.evaluate(options_.data, scoring);
  EXPECT_NO_THROW(model_.review(options_.data, review));
  EXPECT_NO_THROW(model_.evaluate(options_.data, scoring));
  for (const fs::path& file : {review.page, scoring.results}) write_file(file, "mine");
  EXPECT_THAT(error_of([&] { model_.review(options_.data, review); }), HasSubstr("--overwrite"));
  EXPECT_THAT(error_of([&] { model_.evaluate(options_.data, scoring); }), HasSubstr("--overwrite"));
  EXPECT_EQ(read_file(review.page) + read_file(scoring.results), "minemine");
}

TEST(Evaluating, AClassifierHasNamedMetricsAndItsWrongLabelIsFound) {
  const Folder folder;
  const TrainOptions options = {.data = write_colours(folder, 10),
                                .out = folder / "run",
                                .cfg = folder.write("net.cfg", tiny_classifier()),
                                .validate = false};
  train(options);
  fs::rename(options.data.front() / "red/3.png", options.data.front() / "green/stray.png");
  const Model model(ModelFiles::in_folder(options.out));

  const Evaluation evaluation = model.evaluate(options.data, {.split = DataSplit::training});
  EXPECT_DOUBLE_EQ(evaluation.metrics.value("top1"), 19 / 20.0);
  EXPECT_DOUBLE_EQ(evaluation.classes.at(0).metrics.value("top1"), 10 / 11.0);
  EXPECT_THAT(error_of([&] { evaluation.metrics.value("ap50"); }), HasSubstr("no metric ap50"));
  EXPECT_THAT(model.review(options.data, {.split = DataSplit::training}),
              ElementsAre(::testing::Field(&LabelIssue::picture, HasSubstr("stray.png"))));
}

}  // namespace

}  // namespace darkling::test

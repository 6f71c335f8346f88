// Which pictures a score is taken on, and what is said about it.
#include "platform/whole_files.hpp"
#include "support/support.hpp"

namespace darkling::test {
namespace {

class Scores : public ::testing::Test {
 protected:
  Model model() const { return Model(ModelFiles::in_folder(options_.out)); }

  Folder folder_;
  TrainOptions options_ = squares_project(folder_);
};

TEST_F(Scores, LeaveOutTrainingPicturesWhateverBecomesOfTheData) {
  const Index held = train(options_).validation->samples;
  const fs::path data = folder_ / "moved";
  fs::rename(options_.data.front(), data);
  for (const fs::path& file : list_folder(data)) fs::rename(file, data / ("new-" + path_text(file.filename())));
  folder_.write("moved/new-00.txt", "0 .5 .5 .3 .3");
  EXPECT_EQ(model().evaluate(data).samples, held);
  EXPECT_EQ(model().evaluate(data, {.split = DataSplit::training}).samples, 20 - held);
}

TEST_F(Scores, LeaveOutWhatTheModelsBeforeWereTrainedOn) {
  const Index held = train(options_).validation->samples;
  const Folder other;
  train({.data = write_squares(other, 21), .out = folder_ / "tuned", .weights = options_.out, .steps = 2});
  EXPECT_EQ(Model(ModelFiles::in_folder(folder_ / "tuned")).evaluate(options_.data).samples, held);
}

TEST_F(Scores, AreRefusedForAModelThatWasPartedFromItsRecord) {
  train(options_);
  for (const char* name : {"data.provenance", "data.fingerprint"}) fs::remove(options_.out / name);
  EXPECT_THAT(error_of([&] { model().evaluate(options_.data); }), HasSubstr("data.provenance"));
}

TEST_F(Scores, OfARunAreThoseOfItsFolderWithItsThreshold) {
  options_ = squares_project(folder_, "max_batches=300 policy=sgdr burn_in=20");
  options_.data = write_squares(folder_, 200);
  const Evaluation trained = *train(options_).validation;
  const Evaluation scored = model().evaluate(options_.data);
  EXPECT_EQ(scored.metrics.value("ap"), trained.metrics.value("ap"));
  ASSERT_TRUE(scored.is_threshold_fitted);
  EXPECT_FLOAT_EQ(model().threshold(), scored.recommended->threshold);
  EXPECT_LT(scored.uncertainty->low, scored.metrics.value("ap50"));
  EXPECT_GE(scored.uncertainty->high, scored.metrics.value("ap50"));
}

TEST_F(Scores, OfAHandfulOfPicturesFitNoThreshold) {
  options_ = squares_project(folder_, "max_batches=200");
  const Evaluation trained = *train(options_).validation;
  EXPECT_FALSE(trained.is_threshold_fitted);
  EXPECT_EQ(model().threshold(), 0.25f);
  EXPECT_GT(trained.uncertainty->high - trained.uncertainty->low, 0.3);
}

}  // namespace
}  // namespace darkling::test

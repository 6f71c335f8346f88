#include "data/sampler.hpp"
#include "support/support.hpp"

namespace darkling::test {
namespace {

constexpr std::string_view kOddPreprocessing =
    "[net] width=2 height=1 channels=3 bgr=1 input_range=255 mean=10,20,30 std=2,4,5 flip=0 max_crop=2 [avgpool]";

TEST(Preprocessing, TrainingValidationAndInferenceSeeTheSameValues) {
  const Folder folder;
  const Image picture = plain_image({2, 1}, {130, 60, 20});
  const auto expected = Pointwise(FloatNear(1e-3f), {5.0f, 5.0f, 10.0f, 10.0f, 20.0f, 20.0f});
  const Network network = network_of(kOddPreprocessing);

  save_image(folder / "a.png", picture);
  const Dataset dataset = {.labels = LabelLevel::picture, .training = {{{.file = path_text(folder / "a.png")}}}};
  PictureCache cache(3, 0);
  for (const bool augment : {false, true}) {
    std::vector<float> input(6);
    make_sampler({dataset, dataset.training, network, cache}, augment)
        ->make(0, Random(0), 0, Canvas(input.data(), network.graph.input_shape()));
    EXPECT_THAT(input, expected) << augment;
  }

  const std::vector<Classification> means =
      Model({folder.write("net.cfg", cfg_text(kOddPreprocessing))}).classify(picture, 3);
  EXPECT_THAT((std::array{means[2].score, means[1].score, means[0].score}),
              Pointwise(FloatNear(1e-3f), {5.0f, 10.0f, 20.0f}));
  EXPECT_EQ(means[0].class_id, 2);
}

TEST(Preprocessing, ResizesByEdgesAndFillsAsAsked) {
  std::vector<float> input(8);
  fit_picture(Image{2, 1, 1, {0, 204}}, {.fit = Fitting::stretch, .align_corners = false},
              Canvas(input.data(), {1, 1, 4}));
  EXPECT_THAT(std::vector(input.begin(), input.begin() + 4), Pointwise(FloatNear(1e-5f), {0.0f, 0.2f, 0.6f, 0.8f}));
  fit_picture(Image{1, 1, 1, {255}}, {.fit = Fitting::letterbox, .fill = 0.25f}, Canvas(input.data(), {1, 1, 3}));
  EXPECT_THAT(std::vector(input.begin(), input.begin() + 3), ElementsAre(0.25f, 1, 0.25f));
}

TEST(Preprocessing, NeedsAValueForEachChannel) {
  EXPECT_THAT(error_of([] { network_of("[net] width=1 height=1 channels=3 mean=1,2 [avgpool]"); }),
              Mentions("net.cfg:5", "mean=1,2", "3 channels"));
}

}  // namespace

}  // namespace darkling::test

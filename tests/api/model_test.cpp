#include <atomic>
#include <thread>

#include "formats/darknet/weights.hpp"
#include "image/codecs.hpp"
#include "platform/whole_files.hpp"
#include "support/support.hpp"

namespace darkling::test {
namespace {

/// Whatever it is shown, it finds one box at the centre, a quarter of the input wide and high.
ModelFiles constant_detector(const Folder& folder) {
  const fs::path cfg = folder.write("net.cfg", cfg_text("[net] width=32 height=32 channels=3 [avgpool] [conv] "
                                                        "filters=7 activation=linear [yolo] classes=2 anchors=8,8"));
  std::vector<float> parameters = {0, 0, 0, 0, 20, -20, 0};
  parameters.resize(28);
  write_weights(folder / "net.weights", build_network(read_cfg(cfg)), parameters, 0);
  folder.write("net.names", "cat\ndog\n");
  return ModelFiles::in_folder(folder.path());
}

TEST(Models, GiveBoxesInThePicturesPixels) {
  const Folder folder;
  const Model model(constant_detector(folder));
  const auto box_with = [&](Fit fit) {
    const std::vector<Detection> found = model.detect(plain_image({200, 100}, {}), {.fit = fit});
    EXPECT_THAT(found, ElementsAre(AllOf(::testing::Field(&Detection::label, "dog"),
                                         ::testing::Field(&Detection::score, 0.5f))));
    return std::array{found.at(0).box.left, found[0].box.top, found[0].box.width, found[0].box.height};
  };
  EXPECT_THAT(box_with(Fit::as_trained), ElementsAre(75, 37.5f, 50, 25));
  EXPECT_THAT(box_with(Fit::letterbox), ElementsAre(75, 25, 50, 50));
  EXPECT_THAT(model.detect(plain_image({1, 1}, {}), {.threshold = 0.5f}), IsEmpty());
}

TEST(Models, AreScoredAgainstCocoAnnotations) {
  const Folder folder;
  const Model model(constant_detector(folder));
  folder.write("pictures/a.png", encode_png(plain_image({200, 100}, {})));
  const fs::path coco = folder.write(
      "truth.json", R"({"images": [{"id": 5, "file_name": "val/a.png"}], "categories": [{"id": 9}, {"id": 3}],
      "annotations": [{"image_id": 5, "category_id": 9, "bbox": [75, 37.5, 50, 25], "iscrowd": 0, "segmentation": [[1, 2]]}]})");
  const Metrics metrics = model.evaluate(folder / "pictures", {.coco = coco, .results = folder / "out.json"}).metrics;
  EXPECT_NEAR(metrics.value("ap"), 1, 1e-9);
  EXPECT_NEAR(metrics.value("map50"), 0.5, 1e-9) << "Darknet counts the absent class as 0";
  EXPECT_THAT(read_file(folder / "out.json"), Mentions(R"("category_id":9)", R"("image_id":5)"));
  EXPECT_THAT(error_of([&] { model.evaluate(folder / "pictures", {.coco = coco, .results = coco}); }),
              HasSubstr("replace no input"));
}

TEST(Models, RefuseWhatDoesNotFit) {
  const Folder folder;
  ModelFiles files = constant_detector(folder);
  const Model model(files);
  EXPECT_THAT(error_of([&] { model.detect(Image{4, 4, 3, {1, 2}}); }), Mentions("4x4x3", "2 bytes"));
  EXPECT_THAT(error_of([&] { model.classify(plain_image({4, 4}, {})); }), HasSubstr("use detect"));
  EXPECT_THAT(error_of([&] { model.run({{1, 3}, {1, 2, 3}}); }), HasSubstr("N x 3 x 32 x 32"));
  files.names = folder.write("one.txt", "cat");
  EXPECT_THAT(error_of([&] { Model{files}; }), Mentions("one.txt", "1 names", "2 classes"));
  EXPECT_THAT(error_of([] { Device("abacus"); }), Mentions("abacus", "cpu"));
}

TEST(Models, ServeEightThreadsAtOnce) {
  const Folder folder;
  const TrainOptions options = squares_project(folder);
  train(options);
  const Model model(ModelFiles::in_folder(options.out), {Device("cpu", 3)});
  const auto scores_of = [&](int picture) {
    std::vector<float> scores;
    for (const Detection& found :
         model.detect(load_image(options.data / fmt::format("{:02}.png", picture)), {.threshold = 0}))
      scores.push_back(found.score);
    return scores;
  };
  std::vector<std::vector<float>> expected(8);
  for (int i = 0; i < 8; ++i) expected[i] = scores_of(i);
  ASSERT_NE(expected[0], expected[1]);
  std::atomic<int> same = 0;
  {
    std::vector<std::jthread> threads(8);
    for (int i = 0; i < 8; ++i) {
      threads[i] = std::jthread([&, i] {
        for (int round = 0; round < 25; ++round) same += scores_of(i) == expected[i] ? 1 : 0;
      });
    }
  }
  EXPECT_EQ(same, 200);
}

TEST(Inspection, AnswersForANetworkTooLargeToRun) {
  const Folder folder;
  const fs::path cfg = folder.write(
      "big.cfg",
      cfg_text(
          "[net] width=4096 height=4096 channels=3 [conv] filters=100 size=3 pad=1 [avgpool] [conn] output=10 [cost]"));
  const NetworkInfo info = describe(cfg);
  EXPECT_THAT(info.layers, SizeIs(4));
  EXPECT_EQ(info.operations, 2.0 * 27 * 100 * 4096 * 4096 + 2000);
  EXPECT_THAT(error_of([&] { bench({cfg}, {.batch = 10'000}); }), Mentions("needs", "GB of memory"));
}

}  // namespace
}  // namespace darkling::test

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

/// One cell, whose box is the middle half of the input, followed by these extras.
Model constant_shape_model(const Folder& folder, std::string_view head, const std::vector<float>& extras) {
  std::vector<float> parameters(4, std::log(8.0f / 64));
  parameters.push_back(20);
  parameters.insert(parameters.end(), extras.begin(), extras.end());
  const fs::path cfg = folder.write(
      "net.cfg", cfg_text(fmt::format(
                     "[net] width=32 height=32 channels=3 [avgpool] [conv] filters={} activation=linear {} layers=1",
                     parameters.size(), head)));
  parameters.resize(4 * parameters.size());
  write_weights(folder / "net.weights", build_network(read_cfg(cfg)), parameters, 0);
  return Model(ModelFiles::in_folder(folder.path()));
}

TEST(Models, GiveEachObjectItsShapeInThePicturesPixels) {
  const Folder folder;
  const Image picture = plain_image({200, 200}, {});
  const auto only_object = [&](std::string_view head, const std::vector<float>& extras) {
    const std::vector<DetectedObject> found = constant_shape_model(folder, head, extras).detect_objects(picture);
    EXPECT_THAT(found, SizeIs(1)) << head;
    return found.at(0);
  };

  // The one cell of the prototypes has a logit of 3, so the mask fills the box.
  const DetectedObject masked = only_object("[masks] prototypes=0", {0, 0, 0, 1, 0, 0, -1, -1, 0});
  EXPECT_NEAR(masked.box.left, 50, 1e-3);
  EXPECT_EQ(masked.mask.picture, (Size{200, 200}));
  EXPECT_EQ(masked.mask.area(), 100 * 100);
  EXPECT_TRUE(masked.mask.contains(50, 50));

  const DetectedObject marked = only_object("[keypoints] keypoints=1", {0.125f, -0.0625f, 0});
  ASSERT_THAT(marked.keypoints, SizeIs(1));
  EXPECT_THAT((std::array{marked.keypoints[0].at.x, marked.keypoints[0].at.y, marked.keypoints[0].score}),
              Pointwise(FloatNear(1e-3f), {150.0f, 75.0f, 0.5f}));

  // 16 by 8 pixels of the input, standing upright.
  const DetectedObject turned = only_object("[rotated]", {std::log(16.0f / 128), std::log(8.0f / 128), -1, 0});
  ASSERT_THAT(turned.corners, SizeIs(4));
  EXPECT_THAT((std::array{turned.box.left, turned.box.top, turned.box.width, turned.box.height}),
              Pointwise(FloatNear(1e-2f), {75.0f, 50.0f, 50.0f, 100.0f}));
  EXPECT_THAT(only_object("[boxes]", {}).corners, IsEmpty());
}

TEST(Models, KeepWhatIsAboveTheirOwnThreshold) {
  const Folder folder;
  const ModelFiles files = constant_detector(folder);
  ModelSpec strict = read_cfg(files.cfg);
  strict.threshold = 0.6f;
  write_file(files.cfg, format_cfg(strict));
  const Model model(files);
  EXPECT_EQ(model.threshold(), 0.6f);
  EXPECT_THAT(model.detect(plain_image({8, 8}, {})), IsEmpty());
  EXPECT_THAT(model.detect(plain_image({8, 8}, {}), {.threshold = 0.4f}), SizeIs(1));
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
              HasSubstr("is an input"));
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
         model.detect(load_image(options.data.front() / fmt::format("{:02}.png", picture)), {.threshold = 0}))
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

// Each kind of model, from its data to its use.
#include "api/internals.hpp"
#include "data/loader.hpp"
#include "formats/darknet/weights.hpp"
#include "generate/input_gradient.hpp"
#include "image/pixels.hpp"
#include "platform/whole_files.hpp"
#include "support/support.hpp"
#include "tasks/registry.hpp"

namespace darkling::test {
namespace {

/// The tiny detector's trunk, with another head.
TrainOptions squares_with_head(const Folder& folder, const std::string& net, const std::string& head) {
  TrainOptions options = squares_project(folder, net + " max_batches=500 policy=sgdr burn_in=20");
  const std::string cfg = read_file(options.cfg);
  write_file(options.cfg, cfg.substr(0, cfg.rfind("[convolutional]")) + cfg_text(head));
  return options;
}

TEST(Kinds, EveryDetectionHeadLearnsToFindSquares) {
  for (const char* head :
       {"[conv] filters=7 activation=linear [region] classes=2 anchors=1.5,1.5 softmax=1 object_scale=5",
        "[conv] filters=11 activation=linear [Gaussian_yolo] classes=2 anchors=12,12 iou_loss=giou iou_normalizer=0.2 "
        "uc_normalizer=0.05 max_delta=1",
        "[local] filters=4 activation=leaky [conn] output=28 activation=linear [detection] classes=2 coords=4 side=2 "
        "sqrt=1 noobject_scale=.5 coord_scale=3"}) {
    const Folder folder;
    TrainOptions options = squares_with_head(folder, "", head);
    options.data = write_squares(folder, 100);
    EXPECT_GT(train(options).validation->metrics.value("map50"), 0.7) << head;
  }
}

TEST(Kinds, Yolo9000NamesTheDeepestClassAndItsFolderKeepsTheTree) {
  const Folder folder;
  folder.write("classes/net.tree", "square -1\ngreen 0\nred 0\n");
  folder.write("classes/net.map", "2\n1\n");
  TrainOptions options = squares_with_head(folder, "",
                                           "[conv] filters=8 activation=linear [region] classes=3 anchors=1.5,1.5 "
                                           "object_scale=5 tree=classes/net.tree map=classes/net.map");
  options.names = folder.write("all.names", "square\ngreen\nred\n");
  EXPECT_GT(train(options).validation->classes[2].metrics.value("map50"), 0.7);
  fs::remove_all(folder / "classes");
  EXPECT_EQ(Model(ModelFiles::in_folder(options.out)).detect(load_image(options.data.front() / "00.png")).at(0).label,
            "red");
}

TEST(Kinds, TreesScoreAlongAncestors) {
  const Tree tree({-1, -1, 0, 0, 1});
  EXPECT_THAT(tree.leaf_scores({{0.75f, 0.25f, 0.5f, 0.5f, 1}}), ElementsAre(0, 0, 0.375f, 0.375f, 0.25f));
  EXPECT_THAT(tree.spread_truth({{0, 0, 0, 1, 0}}), ElementsAre(1, 0, 0, 1, kMaskedTruth));
  EXPECT_EQ(tree.descend({{0.9f, 0.1f, 0.2f, 0.8f, 1}}, 0.5f), 3);
  EXPECT_EQ(tree.descend({{0.9f, 0.1f, 0.4f, 0.6f, 1}}, 0.5f), 0);
}

TEST(Kinds, ADetectorLearnsBesideAContrastiveHead) {
  const Folder folder;
  EXPECT_GT(
      train(squares_with_head(folder, "contrastive=1 contrastive_jit_flip=1",
                              "[conv] filters=7 activation=linear [yolo] classes=2 anchors=12,12 [route] layers=3 "
                              "onlyforward=1 [conv] filters=4 activation=linear [contrastive] yolo_layer=5"))
          .validation->metrics.value("map50"),
      0.7);
}

TEST(Kinds, ACharacterModelNeedsItsMemory) {
  const Folder folder;
  std::string text;
  for (int i = 0; i < 600; ++i) text += "aaab";
  const TrainOptions options = {
      .data = folder.write("text.txt", text),
      .out = folder / "run",
      .cfg = folder.write("net.cfg", cfg_text("[net] inputs=100 batch=8 time_steps=24 adam=1 learning_rate=.02 decay=0 "
                                              "[lstm] output=12 [conn] output=100 activation=linear [softmax]")),
      .steps = 200};
  // Without a memory, 0.69 bits is the best there is.
  EXPECT_LT(train(options).validation->metrics.value("bits_per_character"), 0.2);
  const Model model(ModelFiles::in_folder(options.out));
  EXPECT_EQ(model.generate({.prompt = "aaaba", .length = 8, .temperature = 0}), "aabaaaba");
  EXPECT_EQ(model.generate({.length = 50, .temperature = 9, .seed = 1}),
            model.generate({.length = 50, .temperature = 9, .seed = 1}));
  EXPECT_NE(model.generate({.length = 50, .temperature = 9, .seed = 1}),
            model.generate({.length = 50, .temperature = 9, .seed = 2}));
  EXPECT_THAT(error_of([&] { model.generate({.prompt = "z"}); }), Mentions("122", "0 to 99"));
}

TEST(Kinds, ArraysTeachRegressionAndPerPixelTargets) {
  const Folder folder;
  Tensor x = {{50, 1, 3, 3}, std::vector<float>(450)};
  Random random(0);
  for (float& value : x.values) value = random.coin() ? 1 : 0;
  save_npy(folder / "x.npy", x);
  for (float& value : x.values) value = 1 - value;
  save_npy(folder / "y.npy", x);
  for (const char* loss : {"[cost]", "[logistic]"}) {
    const fs::path cfg = folder.write(
        "net.cfg",
        cfg_text(fmt::format("[net] width=3 height=3 channels=1 batch=4 learning_rate=.1 [conv] activation=linear {}",
                             loss)));
    const Evaluation result =
        *train({.data = folder.path(), .out = folder / "run", .cfg = cfg, .steps = 200, .overwrite = true}).validation;
    EXPECT_LT(*result.loss, 0.1) << loss;
    EXPECT_THAT(result.classes, IsEmpty());
  }
}

TEST(Kinds, DreamsFollowTheGradientOfTheNetworkAsItRuns) {
  const Folder folder;
  const fs::path cfg =
      folder.write("net.cfg", cfg_text("[net] width=8 height=8 channels=3 [crop] crop_width=4 crop_height=4 [conv] "
                                       "batch_normalize=1 activation=relu [dropout] [conn]"));
  const Network network = build_network(read_cfg(cfg));
  // It answers to red.
  const std::vector<float> parameters = {0, 3, 0, 4, 1, -1, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0};
  const Device device;
  InputGradient gradient(backend_of(device), network, parameters, 2, {3, 2, 2});
  EXPECT_THAT(gradient.compute({{1, 0, 0, 1, 0, 0}}, {3, 1, 2},
                               [](auto /*outputs*/, std::span<float> gradient) { std::ranges::fill(gradient, 1.0f); }),
              Pointwise(FloatNear(1e-4f), {3, 0, -3, 0, 0, 0}));

  write_weights(folder / "net.weights", network, parameters, 0);
  const Model model(ModelFiles::in_folder(folder.path()));
  Image image = plain_image({64, 48}, {100, 100, 100});
  paste(plain_image({24, 20}, {130, 100, 100}), image, 20, 14);
  const Image dreamt = model.dream(image, {.layer = 1});
  EXPECT_GT(pixel_at(dreamt, 32, 24)[0], 200);
  EXPECT_NEAR(pixel_at(dreamt, 2, 2)[0], 100, 5);
  EXPECT_THAT(error_of([&] { model.dream(image, {.layer = 3}); }), HasSubstr("only layers 0 to 2"));
}

class Echo final : public Sampler {
 public:
  Truth make(Index index, SampleRandom random, float /*progress*/, const Canvas& /*input*/) const override {
    return {.values = {static_cast<float>(index), random.uniform(), random.colour().uniform()}};
  }
};

TEST(Loading, GivesRunsOfNeighboursOrOfRepeats) {
  ThreadPool pool(1);
  const Echo sampler;
  const auto first_batch = [&](Runs runs) {
    return Loader(sampler, pool, {100, 4, true, Random(1), [](Index) { return Shape{}; }, 0, runs}).get(0).truths;
  };
  const std::vector<Truth> sequence = first_batch({4, {3, 4}, true, true});
  EXPECT_THAT(sequence[3].values,
              ElementsAre(std::fmod(sequence[0].values[0] + 9, 100), sequence[0].values[1], sequence[0].values[2]));
  const std::vector<Truth> pairs = first_batch({2, {0, 1}, false, true});
  EXPECT_THAT(pairs[1].values, ElementsAre(pairs[0].values[0], Not(pairs[0].values[1]), pairs[0].values[2]));
  EXPECT_NE(pairs[2].values[0], pairs[0].values[0]);
}

}  // namespace
}  // namespace darkling::test

#include "api/internals.hpp"
#include "selftest/random_graphs.hpp"
#include "support/support.hpp"
#include "tasks/boxes/darknet/box_measures.hpp"

namespace darkling::test {
namespace {

TEST(BoxPush, HasDarknetsValues) {
  const auto push = [](BoxMeasure measure) {
    return darknet_box_descent(measure, {0.5f, 0.5f, 0.2f, 0.3f}, {0.55f, 0.47f, 0.26f, 0.2f});
  };
  const auto near = [](std::array<float, 4> expected) { return Pointwise(FloatNear(2e-5f), expected); };
  EXPECT_THAT(push(BoxMeasure::iou), near({3.87812f, 0, 0.13850f, -2.49307f}));
  EXPECT_THAT(push(BoxMeasure::giou), near({4.72846f, 0, 1.66912f, -3.76292f}));
  EXPECT_THAT(push(BoxMeasure::diou), near({4.53908f, -0.35629f, 0.17207f, -2.42114f}));
  EXPECT_THAT(push(BoxMeasure::ciou), near({4.53908f, -0.35629f, 0.17813f, -2.42518f}));
}

/// One cell with two slots, all of whose logits are 0: each predicts its anchor, at the centre, with scores of 0.5.
std::vector<float> yolo_gradients(const std::string& keys, const std::vector<Instance>& truths) {
  const Network network = network_of(
      "[net] width=10 height=10 channels=14 [maxpool] stride=10 [yolo] classes=2 num=2 anchors=4,4,6,6 " + keys);
  return gradient_at(network, network.heads[0], std::vector<float>(14), {{truths}});
}

Truth object(Index identity) { return {{{.box = {0.5f, 0.5f, 0.5f, 0.5f}, .identity = identity}}}; }

auto gradients_near(const std::vector<float>& expected) { return Pointwise(FloatNear(1e-5f), expected); }

// It overlaps the first slot's box by 0.6 and the second's by 0.44.
const Instance kTruth = {1, {0.6f, 0.5f, 0.4f, 0.4f}};
constexpr float kSlopeOfX = -0.75f * (2 - 0.16f) * 0.1f;

TEST(YoloLoss, AssignsTheBestAnchorAndPushesTheRestToNothing) {
  EXPECT_THAT(yolo_gradients("", {kTruth}),
              gradients_near({kSlopeOfX, 0, 0, 0, -0.5f, 0.5f, -0.5f, 0, 0, 0, 0, 0.5f, 0, 0}));
  EXPECT_EQ(yolo_gradients("ignore_thresh=.4", {kTruth})[11], 0);
  EXPECT_EQ(yolo_gradients("iou_thresh=.4", {kTruth})[11], -0.5f);
  EXPECT_EQ(yolo_gradients("truth_thresh=.4", {kTruth})[11], -0.5f);
}

TEST(YoloLoss, HonoursItsWeightsAndVariants) {
  EXPECT_EQ(yolo_gradients("obj_normalizer=4 delta_normalizer=0.5", {kTruth})[4], -1);
  EXPECT_EQ(yolo_gradients("cls_normalizer=4", {kTruth})[6], -0.5f);
  EXPECT_EQ(yolo_gradients("cls_normalizer=4 counters_per_class=30,10", {kTruth})[6], -6);
  EXPECT_NEAR(yolo_gradients("label_smooth_eps=0.2", {kTruth})[5], 0.4f, 1e-6f);
  EXPECT_NEAR(yolo_gradients("focal_loss=1", {kTruth})[6], -0.125f * (0.5f + std::log(2.0f)), 1e-6f);
  EXPECT_NEAR(yolo_gradients("objectness_smooth=1", {kTruth})[4], -0.1f, 1e-6f);
  EXPECT_EQ(yolo_gradients("iou_loss=ciou max_delta=0.01", {kTruth})[0], -0.01f);
}

TEST(YoloLoss, TwoObjectsInOnePlaceKeepBothClasses) {
  const std::vector<float> gradient = yolo_gradients("iou_thresh=.9", {kTruth, {0, kTruth.box}});
  EXPECT_THAT(std::vector(gradient.begin(), gradient.begin() + 7),
              gradients_near({kSlopeOfX, 0, 0, 0, -0.5f, -0.5f, -0.5f}));
}

// In the next three, one cell's outputs are all 0, and kTruth lies 0.1 to the right of its centre.

TEST(RegionLoss, KeepsTheLogisticsSlopeAndTrainsOnlyTheBestSlot) {
  const Network network = network_of(
      "[net] width=10 height=10 channels=14 [maxpool] stride=10 [region] classes=2 num=2 anchors=.2,.8,2,2 softmax=1 "
      "coord_scale=2 object_scale=5 noobject_scale=3 class_scale=7");
  const float ln2 = std::log(2.0f);
  EXPECT_THAT(gradient_at(network, network.heads[0], std::vector<float>(14), {{{kTruth}}}),
              gradients_near(
                  {2 * -0.1f / 4, 0, 2 * -ln2, 2 * ln2, 5 * -0.5f / 4, 3.5f, -3.5f, 0, 0, 0, 0, 3 * 0.5f / 4, 0, 0}));
}

TEST(GridLoss, IsTheWeightedGapOfEachEntry) {
  const Network network = network_of(
      "[net] inputs=12 [detection] classes=2 coords=4 side=1 num=2 sqrt=1 coord_scale=5 object_scale=2 "
      "noobject_scale=.5 class_scale=3");
  // The classes, both confidences, and both boxes, of which the second overlaps the truth.
  const std::vector<float> outputs = {0.2f, 0.3f, 0.4f, 0.6f, 0, 0, 0.1f, 0.1f, 0.5f, 0.5f, 0.5f, 0.5f};
  const float size = 5 * (0.5f - std::sqrt(0.4f));
  EXPECT_THAT(gradient_at(network, network.heads[0], outputs, {{{kTruth}}}),
              gradients_near({0.6f, -2.1f, 0.2f, -0.8f, 0, 0, 0, 0, -0.5f, 0, size, size}));
}

TEST(GaussianLoss, WeighsEachGapByItsUncertainty) {
  const Network network = network_of(
      "[net] width=10 height=10 channels=11 [maxpool] stride=10 [Gaussian_yolo] classes=2 anchors=4,4 iou_normalizer=1 "
      "uc_normalizer=2");
  // Every deviation is 0.5. Darknet adds 0.3 to it where the density is normalised.
  const float weight = (2 - 0.16f) / 2;
  const float sure = 2 * weight / 0.8f;
  EXPECT_THAT(gradient_at(network, network.heads[0], std::vector<float>(11), {{{kTruth}}}),
              gradients_near({weight * -0.1f / 0.25f, sure - 2 * weight * 0.01f / 0.125f, 0, sure, 0, sure, 0, sure,
                              -0.5f, 0.5f, -0.5f}));
}

TEST(ContrastiveLoss, PullsPartnersAndPushesStrangers) {
  const Network network = network_of(
      "[net] width=1 height=1 channels=2 [empty] [conv] filters=6 [yolo] classes=1 [route] layers=0 [contrastive] "
      "yolo_layer=2");
  const std::vector<float> gradient =
      gradient_at(network, network.heads[1], {1, 0, 0, 1, 0, -1, -1, 0}, {object(7), object(7), object(8), object(9)});
  // The partner and the first stranger each give the first embedding a share of 1 / (1 + 1/e). The last lies opposite
  // it.
  EXPECT_THAT(std::span(gradient).first(2), ElementsAre(0, FloatNear(-1, 1e-6f)));
  EXPECT_THAT(std::span(gradient).last(4), ElementsAre(0, 0, 0, 0));
}

TEST(ContrastiveLoss, TeachesTheLayerBeforeIt) {
  const Network network = network_of(
      "[net] width=1 height=1 channels=6 [empty] [yolo] classes=1 [route] layers=0 [conv] filters=3 activation=linear "
      "[contrastive] yolo_layer=1");
  const OutputLayer& head = network.heads[1];
  const std::vector values = {head.tensors[0].reads};
  const Device device("reference");
  const auto program = backend_of(device).compile_training(network.graph, initial_parameters(network.graph, Random(1)),
                                                           {4, values, values});
  const std::vector<float> inputs = testcases::random_values(24, Random(2));
  const auto cosine = [&](int a, int b) {
    const auto dot = [&](int i, int j) {
      const float* all = program->output(0).data();
      return std::inner_product(all + 3L * i, all + 3L * i + 3, all + 3L * j, 0.0f);
    };
    return dot(a, b) / std::sqrt(dot(a, a) * dot(b, b));
  };
  program->forward(inputs, {});
  ASSERT_LT(std::min(cosine(0, 1), cosine(2, 3)), 0.5f);
  for (int step = 0; step < 200; ++step) {
    const std::vector outputs(program->output(0).begin(), program->output(0).end());
    std::ranges::copy(gradient_at(network, head, outputs, {object(1), object(1), object(2), object(2)}),
                      program->output_gradient(0).begin());
    program->backward();
    program->update({.batch = 4, .layers = std::vector<LayerUpdate>(network.layers.size(), {.rate = 0.02f})});
    program->forward(inputs, {});
  }
  EXPECT_GT(std::min(cosine(0, 1), cosine(2, 3)), 0.8f);
  EXPECT_LT(cosine(0, 2), 0);
}

TEST(CostLayer, HasEachKindOfGradient) {
  const auto gradients = [](const std::string& keys) {
    const Network network = network_of("[net] inputs=3 [cost] " + keys);
    return gradient_at(network, network.heads[0], std::vector<float>(3), {{.values = {0.5f, 3, -1234}}});
  };
  EXPECT_THAT(gradients("scale=2"), ElementsAre(-1, -6, 2468));
  EXPECT_THAT(gradients("type=masked"), ElementsAre(-0.5f, -3, 0));
  EXPECT_THAT(gradients("type=smooth"), ElementsAre(-0.5f, -1, 1));
  EXPECT_THAT(gradients("type=L1"), ElementsAre(-1, -1, 1));
}

}  // namespace
}  // namespace darkling::test

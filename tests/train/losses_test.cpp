#include "train/losses.hpp"

#include "support/support.hpp"
#include "train/box_measures.hpp"

namespace darkling::test {
namespace {

TEST(BoxPush, HasDarknetsValues) {
  const auto push = [](BoxMeasure measure) {
    return darknet_box_push(measure, {0.5f, 0.5f, 0.2f, 0.3f}, {0.55f, 0.47f, 0.26f, 0.2f});
  };
  const auto near = [](std::array<float, 4> expected) { return Pointwise(FloatNear(2e-5f), expected); };
  EXPECT_THAT(push(BoxMeasure::iou), near({3.87812f, 0, 0.13850f, -2.49307f}));
  EXPECT_THAT(push(BoxMeasure::giou), near({4.72846f, 0, 1.66912f, -3.76292f}));
  EXPECT_THAT(push(BoxMeasure::diou), near({4.53908f, -0.35629f, 0.17207f, -2.42114f}));
  EXPECT_THAT(push(BoxMeasure::ciou), near({4.53908f, -0.35629f, 0.17813f, -2.42518f}));
}

/// One cell with two slots, all of whose logits are 0: each predicts its anchor, at the centre, with scores of 0.5.
std::vector<float> yolo_deltas(const std::string& keys, const std::vector<LabelledBox>& truths) {
  const Network network = network_of(
      "[net] width=10 height=10 channels=14 [maxpool] stride=10 [yolo] classes=2 num=2 anchors=4,4,6,6 " + keys);
  std::vector<float> delta(14);
  compute_loss(network, network.heads[0], std::vector<float>(14), {truths}, delta);
  return delta;
}

auto deltas_near(const std::vector<float>& expected) { return Pointwise(FloatNear(1e-5f), expected); }

// It overlaps the first slot's box by 0.6 and the second's by 0.44.
const LabelledBox kTruth = {1, {0.6f, 0.5f, 0.4f, 0.4f}};
constexpr float kPushOnX = 0.75f * (2 - 0.16f) * 0.1f;

TEST(YoloLoss, AssignsTheBestAnchorAndPushesTheRestToNothing) {
  EXPECT_THAT(yolo_deltas("", {kTruth}), deltas_near({kPushOnX, 0, 0, 0, 0.5f, -0.5f, 0.5f, 0, 0, 0, 0, -0.5f, 0, 0}));
  EXPECT_EQ(yolo_deltas("ignore_thresh=.4", {kTruth})[11], 0);
  EXPECT_EQ(yolo_deltas("iou_thresh=.4", {kTruth})[11], 0.5f);
  EXPECT_EQ(yolo_deltas("truth_thresh=.4", {kTruth})[11], 0.5f);
}

TEST(YoloLoss, HonoursItsWeightsAndVariants) {
  EXPECT_EQ(yolo_deltas("obj_normalizer=4 delta_normalizer=0.5", {kTruth})[4], 1);
  EXPECT_EQ(yolo_deltas("cls_normalizer=4", {kTruth})[6], 0.5f);
  EXPECT_EQ(yolo_deltas("cls_normalizer=4 counters_per_class=30,10", {kTruth})[6], 6);
  EXPECT_NEAR(yolo_deltas("label_smooth_eps=0.2", {kTruth})[5], -0.4f, 1e-6f);
  EXPECT_NEAR(yolo_deltas("focal_loss=1", {kTruth})[6], 0.125f * (0.5f + std::log(2.0f)), 1e-6f);
  EXPECT_NEAR(yolo_deltas("objectness_smooth=1", {kTruth})[4], 0.1f, 1e-6f);
  EXPECT_EQ(yolo_deltas("iou_loss=ciou max_delta=0.01", {kTruth})[0], 0.01f);
}

TEST(YoloLoss, TwoObjectsInOnePlaceKeepBothClasses) {
  const std::vector<float> delta = yolo_deltas("iou_thresh=.9", {kTruth, {0, kTruth.box}});
  EXPECT_THAT(std::vector(delta.begin(), delta.begin() + 7), deltas_near({kPushOnX, 0, 0, 0, 0.5f, 0.5f, 0.5f}));
}

TEST(CostLayer, HasEachKindOfDelta) {
  const auto deltas = [](const std::string& keys) {
    const Network network = network_of("[net] inputs=3 [cost] " + keys);
    std::vector<float> delta(3);
    compute_loss(network, network.heads[0], std::vector<float>(3), {.values = {0.5f, 3, -1234}}, delta);
    return delta;
  };
  EXPECT_THAT(deltas("scale=2"), ElementsAre(1, 6, -2468));
  EXPECT_THAT(deltas("type=masked"), ElementsAre(0.5f, 3, 0));
  EXPECT_THAT(deltas("type=smooth"), ElementsAre(0.5f, 1, -1));
  EXPECT_THAT(deltas("type=L1"), ElementsAre(1, 1, -1));
}

}  // namespace
}  // namespace darkling::test

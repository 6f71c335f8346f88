#include "geometry/nms.hpp"
#include "support/support.hpp"
#include "tasks/average_precision.hpp"
#include "tasks/boxes/darknet/head_outputs.hpp"

namespace darkling::test {
namespace {

std::array<float, 4> fields(const CentredBox& box) { return {box.x, box.y, box.width, box.height}; }

CentredBox box_in_last_cell(const std::string& head, std::array<float, 4> raw) {
  const Network network =
      network_of("[net] width=64 height=32 channels=7 [maxpool] stride=16 " + head + " classes=2 anchors=8,4");
  std::vector<float> tensor(std::size_t{7} * 8);
  for (int entry = 0; entry < 4; ++entry) tensor[entry * 8 + 7] = raw[entry];
  return HeadOutputs(network.heads[0], {7, 2, 4}, {7, 32, 64}, tensor.data()).box({0, 1, 3});
}

TEST(Decoding, FollowsEachHeadsFormula) {
  const float ln3 = std::log(3.0f);  // Its logistic is 0.75.
  const auto near = [](std::array<float, 4> expected) { return Pointwise(FloatNear(1e-6f), expected); };
  EXPECT_THAT(fields(box_in_last_cell("[yolo]", {ln3, 0, ln3, 0})), near({3.75f / 4, 0.75f, 0.375f, 0.125f}));
  EXPECT_THAT(fields(box_in_last_cell("[yolo] scale_x_y=2", {ln3, 0, 0, 0})), near({1, 0.75f, 0.125f, 0.125f}));
  EXPECT_THAT(fields(box_in_last_cell("[yolo] new_coords=1", {0.2f, 0, 1, 0.5f})), near({0.8f, 0.5f, 0.5f, 0.125f}));
  EXPECT_THAT(fields(box_in_last_cell("[region]", {0, 0, 0, ln3})), near({0.875f, 0.75f, 2, 6}));
}

TEST(Transforms, MoveEveryPartOfAnInstanceAndTakeItBack) {
  const Transform mirrored_crop = {{20, 40, 100, true}, {-10, 70, 50}};
  const Instance original = {
      .box = {0.3f, 0.5f, 0.2f, 0.7f}, .outline = {{{{0.2f, 0}}}}, .keypoints = {{{0.6f, 1}, 1}}};
  const Instance moved = mirrored_crop.apply(original);
  EXPECT_THAT(fields(moved.box), Pointwise(FloatNear(1e-6f), {0.75f, 0.5f, 0.5f, 0.5f}));
  EXPECT_THAT((std::array{moved.outline[0].corners[0].x, moved.outline[0].corners[0].y, moved.keypoints[0].at.x,
                          moved.keypoints[0].at.y}),
              Pointwise(FloatNear(1e-6f), {1.0f, 1 / 7.0f, 0.0f, 6 / 7.0f}));
  const Instance back = mirrored_crop.undo(moved);
  EXPECT_THAT(fields(back.box), Pointwise(FloatNear(1e-6f), fields(original.box)));
  EXPECT_NEAR(back.keypoints[0].at.x, 0.6f, 1e-6f);
  // The first of four cells shows what lies a fraction of 1/8 into the result. Pixels are at whole numbers.
  EXPECT_FLOAT_EQ(mirrored_crop.x.ramp(4)(0), 100 * mirrored_crop.x.undo(0.125f) - 0.5f);
  EXPECT_THAT(fields(Transform::fitting({200, 100}, {64, 64}, {Fitting::letterbox}).apply({0, {0.5f, 0, 1, 1}}).box),
              ElementsAre(0.5f, 0.25f, 1, 0.5f));
}

TEST(Nms, EachKindHasItsOwnMeasure) {
  // These overlap by 0.5, and the relative distance of their centres is 0.04.
  const std::vector<Instance> pair = {{0, {0.5f, 0.5f, 0.3f, 0.3f}, 0.8f}, {0, {0.6f, 0.5f, 0.3f, 0.3f}, 0.9f}};
  const auto survivors = [&](const std::string& keys) {
    const Network network = network_of("[net] width=1 height=1 channels=6 [yolo] classes=1 " + keys);
    return suppress(pair, suppression_of(*network.heads[0].as<nn::Yolo>()), 0.45f);
  };
  ASSERT_THAT(survivors(""), SizeIs(1));
  EXPECT_EQ(survivors("")[0].score, 0.9f);
  EXPECT_THAT(survivors("nms_kind=greedynms beta_nms=1"), SizeIs(2));
  EXPECT_THAT(survivors("nms_kind=diounms beta_nms=1"), SizeIs(1));
  EXPECT_THAT(survivors("nms_kind=diounms beta_nms=0.6"), SizeIs(2));
}

TEST(Nms, MatchesThePlainDefinitionOnCrowds) {
  for (int seed = 0; seed < 8; ++seed) {
    Random random(seed);
    const float threshold = 0.1f * static_cast<float>(seed);
    std::vector<Instance> boxes(1200);
    float score = 1;
    const auto side = [&] { return std::exp(random.uniform(-5, 0)); };
    for (Instance& box : boxes)
      box = {random.between(0, 1), {random.uniform(-0.1f, 1), random.uniform(), side(), side()}, score *= 0.999f};
    std::vector<float> expected;
    std::vector<Instance> kept;
    for (const Instance& box : boxes) {
      if (std::ranges::any_of(kept, [&](const Instance& other) {
            return other.class_id == box.class_id && iou(other.box, box.box) > threshold;
          }))
        continue;
      kept.push_back(box);
      expected.push_back(box.score);
    }
    std::vector<float> got;
    for (const Instance& box : suppress(boxes, {}, threshold)) got.push_back(box.score);
    EXPECT_EQ(got, expected) << "seed " << seed;
  }
}

Outcome picture_with(const std::vector<Instance>& found, const std::vector<CentredBox>& truths) {
  Outcome picture = {{100, 100}, found, {}};
  for (const CentredBox& truth : truths) picture.truths.push_back({0, truth});
  return picture;
}

TEST(AveragePrecision, IntegratesAsCocoAndAsDarknetDo) {
  const CentredBox a = {0.2f, 0.2f, 0.2f, 0.2f};
  const CentredBox b = {0.7f, 0.7f, 0.2f, 0.2f};
  // Right, a repeat, then right: precision 1 up to recall 0.5, and 2/3 beyond.
  const std::array pictures = {picture_with({{0, a, 0.9f}, {0, a, 0.8f}, {0, b, 0.7f}}, {a, b})};
  const ClassPrecision result = average_precision(pictures, 0);
  EXPECT_NEAR(result.darknet_ap50, 0.5 + 0.5 * 2 / 3, 1e-9);
  EXPECT_NEAR(result.ap, (51 + 50 * 2.0 / 3) / 101, 1e-9);
  EXPECT_EQ(average_precision(pictures, 1).truths, 0);
}

TEST(AveragePrecision, IsWholeOnAPictureWithHundredsOfObjects) {
  Outcome picture = {.size = {3000, 10}};
  for (int i = 0; i < 300; ++i)
    picture.truths.push_back({0, {(static_cast<float>(i) + 0.5f) / 300, 0.5f, 0.003f, 0.9f}});
  picture.found = picture.truths;
  EXPECT_NEAR(average_precision({&picture, 1}, 0).ap, 1, 1e-9);
}

TEST(AveragePrecision, CountsOverlapLevelsAndForgivesCrowds) {
  // An overlap of 0.72 passes five of the ten levels.
  std::array pictures = {picture_with({{0, {0.8f, 0.8f, 0.1f, 0.1f}, 0.9f}, {0, {0.3f, 0.3f, 0.2f, 0.144f}, 0.8f}},
                                      {{0.3f, 0.3f, 0.2f, 0.2f}})};
  EXPECT_NEAR(average_precision(pictures, 0).ap, 0.25, 1e-9);
  pictures[0].truths.push_back({.box = {0.8f, 0.8f, 0.4f, 0.4f}, .crowd = true});
  const ClassPrecision result = average_precision(pictures, 0);
  EXPECT_NEAR(result.ap, 0.5, 1e-9);
  EXPECT_EQ(result.ap50, 1);
  EXPECT_EQ(result.ap75, 0);
}

}  // namespace
}  // namespace darkling::test

#include "geometry/overlap.hpp"
#include "selftest/comparison.hpp"
#include "support/support.hpp"
#include "tasks/boxes/loss.hpp"

namespace darkling::test {
namespace {

constexpr Shape kPyramidInput = {3, 32, 32};

/// Two classes, at strides 8 and 16.
struct Pyramid {
  std::vector<float> values = std::vector<float>(std::size_t{6} * (16 + 4));
  nn::Boxes head = {};

  std::vector<Level> levels() const {
    return {{{6, 4, 4}, kPyramidInput, std::span(values).first(96), head},
            {{6, 2, 2}, kPyramidInput, std::span(values).last(24), head}};
  }
};

TEST(AnchorFree, ACellGivesDistancesFromItsCentre) {
  const Network network =
      network_of("[net] width=64 height=32 channels=6 [maxpool] stride=16 [boxes] layers=0 classes=2");
  std::vector<float> raw(48);
  std::fill(raw.begin() + 32, raw.end(), -10.0f);
  // The cell in row 1 and column 2 has its centre at (40, 24).
  for (int side = 0; const float distance : {8.0f, 16.0f, 24.0f, 4.0f}) raw[8 * side++ + 6] = std::log(distance / 32);
  raw[8 * 5 + 6] = std::log(3.0f);
  const std::vector<Instance> found = head_of(network).decode(network, {{raw}, {Passed()}}, {.threshold = 0.25f});
  ASSERT_THAT(found, SizeIs(1));
  EXPECT_EQ(found[0].class_id, 1);
  const Box box = found[0].box.in_pixels({64, 32});
  EXPECT_THAT((std::array{found[0].score, box.left, box.top, box.width, box.height}),
              Pointwise(FloatNear(1e-4f), {0.75f, 32.0f, 8.0f, 32.0f, 20.0f}));
}

TEST(AnchorFree, TheBestAlignedCellsInsideABoxLearnIt) {
  Pyramid pyramid;
  std::fill_n(pyramid.values.begin(), 64, std::log(0.5f));  // The fine boxes are 16 pixels a side.
  const std::vector<Instance> objects = {{0, {12, 12, 16, 16}}};
  const std::vector<Assignment> assigned = assign_cells({.top_k = 5}, pyramid.levels(), objects);
  // The middle cell fits exactly, and its four neighbours overlap by a third.
  ASSERT_THAT(assigned, SizeIs(5));
  for (const Assignment& one : assigned) {
    EXPECT_EQ(one.level, 0);
    EXPECT_NEAR(one.target, one.cell == 5 ? 1 : std::pow(1 / 3.0, 3), 1e-5) << one.cell;
  }
}

TEST(AnchorFree, TinyObjectsGetCellsAndRivalsShareNone) {
  const Pyramid pyramid;
  const std::vector<Instance> tiny = {{0, {8, 8, 1, 1}}};
  EXPECT_THAT(assign_cells({}, pyramid.levels(), tiny), Not(IsEmpty()));

  const std::vector<Instance> rivals = {{0, {12, 16, 24, 32}}, {1, {20, 16, 24, 32}}};
  std::set<std::pair<int, Index>> cells;
  for (const Assignment& one : assign_cells({.top_k = 100}, pyramid.levels(), rivals)) {
    EXPECT_TRUE(cells.emplace(one.level, one.cell).second);
    const CentredBox box = pyramid.levels()[one.level].box(one.cell);
    EXPECT_GE(iou(box, rivals[one.object].box), iou(box, rivals[1 - one.object].box));
  }
  EXPECT_THAT(cells, SizeIs(20));
}

void expect_finite_differences(nn::Boxes::Coding coding) {
  Pyramid pyramid = {testcases::random_values(120, Random(3)), {.coding = coding, .iou_power = 1}};
  const std::vector<Instance> objects = {{0, {11, 13, 14, 21}}, {1, {20, 18, 22, 9}}};
  const nn::Boxes& head = pyramid.head;
  const std::vector<Assignment> assigned = assign_cells(head, pyramid.levels(), objects);
  std::vector<float> gradient(120);
  const auto loss = [&] {
    const std::vector<std::span<float>> by_level = {std::span(gradient).first(96), std::span(gradient).last(24)};
    return assigned_loss(head, {0, pyramid.levels(), by_level, objects, assigned}, 0.7f);
  };
  constexpr float kNudge = 2e-3f;
  std::vector<float> measured;
  for (float& value : pyramid.values) {
    const float original = std::exchange(value, value + kNudge);
    const double above = loss();
    value = original - kNudge;
    measured.push_back(static_cast<float>((above - loss()) / (2 * kNudge)));
    value = original;
  }
  loss();
  EXPECT_GT(std::ranges::count_if(std::span(gradient).first(64), [](float slope) { return slope != 0; }), 16);
  EXPECT_THAT(gradient, Pointwise(FloatNear(1e-3f), measured));
}

TEST(AnchorFree, ItsGradientPassesFiniteDifferences) {
  expect_finite_differences(nn::Boxes::Coding::sides);
  expect_finite_differences(nn::Boxes::Coding::centre);
}

TEST(AnchorFree, ItsLossIsNormalisedOverTheMicroBatch) {
  const Network network =
      network_of("[net] width=32 height=32 channels=6 [maxpool] stride=8 [boxes] layers=0 classes=2");
  const Truth full = {{{0, {0.5f, 0.5f, 1, 1}}}};
  const auto background = [&](const std::vector<Truth>& truths) {
    return gradient_at(network, network.heads[0], std::vector<float>(96 * truths.size()), truths)[95];
  };
  EXPECT_FLOAT_EQ(background({full, full}), background({full}));
  EXPECT_GT(background({full, {}}), 1.5f * background({full}));
}

TEST(AnchorFree, FaultsInItsSectionAreNamed) {
  const auto error = [](const std::string& layers) {
    return error_of([&] { network_of("[net] width=8 height=8 channels=3 [conv] filters=6 " + layers); });
  };
  EXPECT_THAT(error("[boxes] layers=0 classes=3"), Mentions("filters=6", "filters=7 = 4 sides + 3 classes"));
  EXPECT_THAT(error("[boxes] classes=2"), Mentions("layers", "missing"));
  EXPECT_THAT(error("[boxes] layers=0,-1 classes=2"), HasSubstr("twice"));
  EXPECT_THAT(error("[boxes] layers=0 classes=2 [route] layers=0 [yolo] classes=1"), HasSubstr("cannot share"));
}

TEST(Thresholds, GivePrecisionAndRecallAndTheBestF1) {
  const CentredBox a = {0.2f, 0.2f, 0.2f, 0.2f};
  const CentredBox b = {0.7f, 0.7f, 0.2f, 0.2f};
  const CentredBox nowhere = {0.2f, 0.7f, 0.2f, 0.2f};
  // The second is only a second class of the first, which `detect` does not give.
  const std::vector<Instance> found = {
      {0, a, 0.905f}, {1, a, 0.9f}, {1, nowhere, 0.805f}, {1, b, 0.505f}, {0, {0.7f, 0.2f, 0.2f, 0.2f}, 0.205f}};
  Scorecard card = {{{{100, 100}, found, {{0, a}, {1, b}}}}, 0.85f};
  const Network network = network_of("[net] width=1 height=1 channels=6 [empty] [boxes] layers=0 classes=2");

  ThreadPool threads(1);
  Scorecard of_one = card;
  label_kind_of(network).score(of_one, network, {"a", "b"}, threads);
  EXPECT_EQ(of_one.summary.recommended->threshold, 0.25) << "one picture fits no threshold";
  card.outcomes.resize(15, of_one.outcomes.front());
  label_kind_of(network).score(card, network, {"a", "b"}, threads);
  const auto fields_of = [](const OperatingPoint& point) {
    return std::array{point.threshold, point.precision, point.recall, point.f1};
  };
  EXPECT_THAT(fields_of(*card.summary.at_threshold), Pointwise(::testing::DoubleNear(1e-6), {0.85, 1.0, 0.5, 2 / 3.0}));
  EXPECT_THAT(fields_of(*card.summary.recommended), Pointwise(::testing::DoubleNear(1e-6), {0.36, 2 / 3.0, 1.0, 0.8}));
  EXPECT_EQ(card.fitness, card.summary.metrics.value("ap"));
  EXPECT_EQ(card.summary.metrics.front().key, "ap");
}

}  // namespace
}  // namespace darkling::test

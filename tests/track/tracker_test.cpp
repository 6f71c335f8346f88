// Tracking, counting and tiles, on boxes whose answers are known.
#include "geometry/tiles.hpp"
#include "image/pixels.hpp"
#include "support/support.hpp"
#include "track/assignment.hpp"

namespace darkling::test {
namespace {

DetectedObject object_at(float left, int class_id = 0) { return {{class_id, "", 1, {left, 0, 10, 10}}}; }

std::vector<int> ids_of(Tracker& tracker, std::vector<DetectedObject> frame) {
  tracker.update(frame, 0);
  std::vector<int> ids(frame.size());
  std::ranges::transform(frame, ids.begin(), &Detection::track_id);
  return ids;
}

TEST(Tracker, ObjectsThatCrossKeepTheirIds) {
  Tracker tracker;
  for (int frame = 0; frame < 20; ++frame) {
    const auto moved = static_cast<float>(6 * frame);
    EXPECT_THAT(ids_of(tracker, {object_at(moved), object_at(117 - moved)}), ElementsAre(1, 2));
  }
}

TEST(Tracker, AHiddenObjectIsRememberedForAWhile) {
  Tracker tracker(3);
  for (const float left : {0.0f, 8.0f, 16.0f, 24.0f}) ids_of(tracker, {object_at(left)});
  for (int frame = 0; frame < 3; ++frame) ids_of(tracker, {});
  EXPECT_THAT(ids_of(tracker, {object_at(54)}), ElementsAre(1));
  for (int frame = 0; frame < 4; ++frame) ids_of(tracker, {});
  for (const float left : {94.0f, 102.0f}) EXPECT_THAT(ids_of(tracker, {object_at(left)}), IsEmpty());
  EXPECT_THAT(ids_of(tracker, {object_at(110)}), ElementsAre(2));
}

DetectedObject scored_at(float left, float score, int class_id = 0) {
  return {{class_id, std::to_string(class_id), score, {left, 0, 10, 10}}};
}

std::vector<DetectedObject> tracked(Tracker& tracker, std::vector<DetectedObject> frame) {
  tracker.update(frame, 0.5f);
  return frame;
}

TEST(Tracker, AWeakObjectContinuesATrackButStartsNone) {
  Tracker tracker;
  EXPECT_THAT(tracked(tracker, {scored_at(0, 0.9f), scored_at(50, 0.2f)}), SizeIs(1));
  const auto next = tracked(tracker, {scored_at(1, 0.2f), scored_at(50, 0.2f)});
  ASSERT_THAT(next, SizeIs(1));
  EXPECT_EQ(next[0].track_id, 1);
}

TEST(Tracker, AnObjectKeepsItsIdAndItsUsualClass) {
  Tracker tracker;
  for (int frame = 0; frame < 3; ++frame) tracked(tracker, {scored_at(0, 0.9f, 1)});
  const auto next = tracked(tracker, {scored_at(0, 0.8f, 2), scored_at(0, 0.7f, 3)});
  ASSERT_THAT(next, SizeIs(1));
  EXPECT_EQ(std::tuple(next[0].track_id, next[0].class_id, next[0].label), std::tuple(1, 1, "1"));
}

TEST(Tracker, AFaintObjectMustMoveToBeConfirmedAndAPartIsNever) {
  Tracker tracker;
  std::vector<DetectedObject> last;
  for (int frame = 0; frame < 20; ++frame) {
    DetectedObject part = scored_at(1, 0.9f);
    part.box.height = 4;
    last = tracked(tracker, {scored_at(0, 0.95f), part, scored_at(50, 0.55f),
                             scored_at(100 + 3 * static_cast<float>(frame), 0.55f)});
  }
  ASSERT_THAT(last, SizeIs(2));
  EXPECT_EQ(last[0].box.height, 10);
  EXPECT_GT(last[1].box.left, 100);
}

TEST(Tracker, WeakBoxesAloneKeepNoTrackAliveForLong) {
  Tracker tracker(5);
  tracked(tracker, {scored_at(0, 0.9f)});
  for (int frame = 0; frame < 10; ++frame)
    EXPECT_THAT(tracked(tracker, {scored_at(0, 0.3f)}), SizeIs(frame <= 5 ? 1 : 0));
}

TEST(Tracker, ItsAssignmentGainsAsMuchAsTheBestPermutation) {
  constexpr int kCount = 5;
  Random random(0);
  for (int round = 0; round < 100; ++round) {
    std::array<std::array<double, kCount>, kCount> gains = {};
    std::vector<Pairing> pairs;
    for (int i = 0; i < kCount * kCount; ++i) {
      if (random.coin())
        pairs.push_back({i / kCount, i % kCount, gains[i / kCount][i % kCount] = random.uniform(0.1f, 1)});
    }
    double best = 0;
    std::array columns = {0, 1, 2, 3, 4};
    for (bool more = true; more; more = std::next_permutation(columns.begin(), columns.end())) {
      double sum = 0;
      for (int row = 0; row < kCount; ++row) sum += gains[row][columns[row]];
      best = std::max(best, sum);
    }
    for (const Pairing& pair : best_pairings(pairs)) best -= pair.gain;
    EXPECT_NEAR(best, 0, 1e-9);
  }
}

TEST(Counter, ATremblingBoxOnALineDoesNotCrossItAndFractionsAreOfTheFrame) {
  Counter counter({CountingLine{{0.5f, 0}, {0.5f, 1}}}, {});
  for (const float left : {0.0f, 8.0f, 2.0f, 12.0f, 18.0f, 12.0f, 18.0f, 12.0f, 18.0f, 30.0f}) {
    DetectedObject object = scored_at(left, 1);
    object.track_id = 1;
    counter.update({&object, 1}, Size{40, 30});
  }
  EXPECT_EQ(counter.counts().lines[0].forward, (Counts::ByClass{{"0", 1}}));
  EXPECT_THAT(counter.counts().lines[0].backward, IsEmpty());
  EXPECT_THAT(error_of([&] { counter.update({}); }), HasSubstr("size"));
}

TEST(Counter, OnlyAClearCrossingBetweenTheEndsCounts) {
  Counter counter({{{20, 0}, {20, 30}}, {{20, 50}, {20, 90}}});
  for (const float left : {5.0f, 14.5f, 15.5f, 14.5f, 15.5f, 25.0f, 5.0f, 25.0f}) {
    DetectedObject object = scored_at(left, 1);
    object.track_id = 1;
    counter.update({&object, 1});
  }
  const Counts counts = counter.counts();
  EXPECT_EQ(counts.lines[0].forward, (Counts::ByClass{{"0", 2}}));
  EXPECT_EQ(counts.lines[0].backward, (Counts::ByClass{{"0", 1}}));
  EXPECT_THAT(counts.lines[1].forward, SizeIs(0));
}

TEST(Tiles, AnObjectAtASeamIsFoundOnceHoweverItsPiecesAreGuessed) {
  for (const float overshoot : {-0.03f, 0.0f, 0.15f}) {
    for (int left = 60; left < 110; left += 3) {
      Image image = plain_image({250, 100}, {0, 0, 0});
      std::fill_n(pixel_at(image, left, 0), 3 * 16, 255);
      const auto find = [&](ImageView tile) {
        std::vector<float> lit;
        for (int x = 0; x < tile.width; ++x) {
          if (*pixel_at(tile, x, 0) > 0) lit.push_back(static_cast<float>(x) / 100);
        }
        if (lit.size() < 4) return std::vector<Instance>();
        const float low = lit.front() == 0 ? -overshoot : lit.front();
        const float high = lit.back() > 0.985f ? 1 + overshoot : lit.back() + 0.01f;
        return std::vector<Instance>{{0, CentredBox::from_edges(low, 0.4f, high, 0.6f), lit.size() < 16 ? 0.9f : 0.8f}};
      };
      const std::vector<Instance> found = find_in_tiles(image, {100, 100}, 0.45f, one_by_one(find));
      ASSERT_THAT(found, SizeIs(1)) << overshoot << " " << left;
      EXPECT_NEAR(found[0].box.x * 250, left + 8, 0.1) << overshoot << " " << left;
    }
  }
}

TEST(Tiles, AnObjectLargerThanATileIsPiecedTogether) {
  Image image = plain_image({200, 100}, {0, 0, 0});
  for (int y = 30; y < 60; ++y) std::fill_n(pixel_at(image, 20, y), 3 * 150, 255);
  // It finds the lit part of a tile.
  const auto find = [](ImageView tile) {
    std::vector<Instance> found;
    for (int i = 0; i < 50 * 50; ++i) {
      if (*pixel_at(tile, i % 50, i / 50) == 0) continue;
      const int row = i / 50;
      const CentredBox cell = {(static_cast<float>(i % 50) + 0.5f) / 50, (static_cast<float>(row) + 0.5f) / 50, 0.02f,
                               0.02f};
      found = {{0, found.empty() ? cell : enclosing(found[0].box, cell), 1}};
    }
    return found;
  };
  const std::vector<Instance> found = find_in_tiles(image, {50, 50}, 0.45f, one_by_one(find));
  ASSERT_THAT(found, SizeIs(1));
  const Box box = found[0].box.in_pixels({200, 100});
  EXPECT_THAT((std::array{box.left, box.top, box.width, box.height}), Pointwise(FloatNear(0.01f), {20, 30, 150, 30}));
}

}  // namespace
}  // namespace darkling::test

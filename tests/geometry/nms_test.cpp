// Non-maximum suppression against the method that compares all pairs.
#include "geometry/nms.hpp"

#include <gmock/gmock.h>

#include "base/random.hpp"
#include "geometry/polygon.hpp"

namespace darkling::test {
namespace {

TEST(Nms, OfRotatedBoxesEqualsComparingAllPairs) {
  constexpr float kThreshold = 0.3f;
  Random random(0);
  std::vector<Instance> boxes;
  std::vector<Instance> expected;
  for (int i = 0; i < 600; ++i) {
    const Ring ring = {
        corners_of({random.uniform(), random.uniform(), random.uniform(0.02f, 0.3f), 0.04f}, random.uniform(0, 3))};
    const Instance box = {.box = bounds_of({&ring, 1}), .score = static_cast<float>(-i), .outline = {ring}};
    const auto overlaps = [&](const Instance& kept) {
      return convex_iou(kept.outline[0].corners, ring.corners) > kThreshold;
    };
    if (std::ranges::none_of(expected, overlaps)) expected.push_back(box);
    boxes.push_back(box);
  }
  EXPECT_LT(expected.size(), boxes.size());
  EXPECT_TRUE(std::ranges::equal(suppress(boxes, {}, kThreshold), expected, {}, &Instance::score, &Instance::score));
}

}  // namespace
}  // namespace darkling::test

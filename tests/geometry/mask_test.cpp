// Masks from outlines, and to and from COCO's run lengths.
#include "geometry/mask.hpp"

#include <gmock/gmock.h>

#include "base/random.hpp"

namespace darkling::test {
namespace {

TEST(Masks, SteepEdgesCutEachColumnWhereTheyPassItsMiddle) {
  // Each side passes the middle of a column every 8 rows.
  const Ring spike = {{{0.5f, 0}, {1, 1}, {0, 1}}};
  const std::vector<Mask::Run> expected = {{0, 20, 24}, {1, 12, 24}, {2, 4, 24}, {3, 4, 24}, {4, 12, 24}, {5, 20, 24}};
  EXPECT_EQ(rasterise({&spike, 1}, {6, 24}).runs, expected);
}

TEST(Masks, SurviveTracingAndRunLengths) {
  constexpr Size kPicture = {37, 90};
  for (int seed = 0; seed < 50; ++seed) {
    Random random(seed);
    Ring ring = {Polygon(7)};
    for (Vertex& corner : ring.corners) corner = {random.uniform(-0.2f, 1.2f), random.uniform(-0.2f, 1.2f)};
    const Mask mask = rasterise({&ring, 1}, kPicture);
    EXPECT_GT(mask.area(), 0);
    EXPECT_EQ(rasterise(trace(mask), kPicture).runs, mask.runs) << seed;
    EXPECT_EQ(from_run_lengths(expand_coco_counts(mask.coco_counts()), kPicture).runs, mask.runs) << seed;
  }
}

}  // namespace
}  // namespace darkling::test

// Areas, centres and angles, and outlines with few corners.
#include <numbers>

#include "geometry/mask.hpp"
#include "geometry/polygon.hpp"
#include "support/support.hpp"
#include "tasks/object_kind.hpp"

namespace darkling::test {
namespace {

TEST(Measures, AreOfTheShapeAndNotOfItsBox) {
  DetectedObject object = {{.box = {0, 0, 10, 4}}};
  EXPECT_EQ(object.area(), 40);
  EXPECT_FALSE(object.angle());
  object.mask = {{10, 10}, {{0, 0, 3}, {4, 0, 1}}};
  EXPECT_EQ(object.area(), 4);
  EXPECT_FLOAT_EQ(object.centre().x, 1.5f);
  EXPECT_FLOAT_EQ(object.centre().y, 1.25f);
  for (const auto& [turn, degrees] : {std::pair(30, 30), {120, -60}, {-150, 30}}) {
    const DetectedObject turned = {
        .corners = corners_of(RotatedBox{{50, 60, 20, 5}, static_cast<float>(turn * std::numbers::pi / 180)})};
    EXPECT_NEAR(turned.angle().value(), degrees, 0.01);
    EXPECT_NEAR(turned.area(), 100, 0.01);
    EXPECT_NEAR(turned.centre().y, 60, 0.01);
  }
}

TEST(Measures, ALabelOfAMaskHasFewCornersAndNoSpecks) {
  const Size size = {400, 400};
  std::vector<Ring> disc = {{}, {corners_of(CentredBox{0.95f, 0.95f, 0.01f, 0.01f})}};
  for (int step = 0; step < 100; ++step) {
    const float turn = 0.0628f * static_cast<float>(step);
    disc[0].corners.push_back({0.5f + 0.3f * std::cos(turn), 0.5f + 0.2f * std::sin(turn)});
  }
  const DetectedObject object = {.mask = rasterise(disc, size)};
  const Instance label = as_label(object, size);
  ASSERT_EQ(label.outline.size(), 1U);
  EXPECT_LE(label.outline[0].corners.size(), 20U);
  EXPECT_GT(common_area(rasterise(label.outline, size), object.mask), 0.96 * object.area());
}

}  // namespace
}  // namespace darkling::test

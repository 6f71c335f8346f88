#include "tasks/uncertainty.hpp"
#include "support/support.hpp"

namespace darkling::test {
namespace {

TEST(Uncertainties, OfAShareAreWilsons) {
  // From Newcombe (1998), table II.
  const Uncertainty range = uncertainty_of_share("top1", 81.0 / 263, 263);
  EXPECT_NEAR(range.low, 0.2553, 1e-4);
  EXPECT_NEAR(range.high, 0.3662, 1e-4);
  EXPECT_NEAR(uncertainty_of_share("top1", 0, 20).high, 0.1611, 1e-4);
}

TEST(Uncertainties, OfAp50CountPicturesAndNotObjects) {
  const auto width_over = [](int pictures) {
    // Every object of half the pictures is found.
    ClassPrecision one;
    one.truths = 400;
    for (int i = 0; i < one.truths; ++i) {
      one.pictures_of_truths.push_back(i % pictures);
      if (i % 2 == 0) one.matches50.push_back({.score = 1, .overlap = 1, .picture = i % pictures});
    }
    ThreadPool threads(1);
    const Uncertainty range = uncertainty_of_ap50(0.5, std::array{one}, pictures, threads);
    return range.high - range.low;
  };
  EXPECT_NEAR(width_over(400), 1.96 / std::sqrt(400), 0.02);
  EXPECT_NEAR(width_over(20), 1.96 / std::sqrt(20), 0.08);
}

}  // namespace
}  // namespace darkling::test

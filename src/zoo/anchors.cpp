#include "zoo/anchors.hpp"

#include "geometry/overlap.hpp"

namespace darkling {
namespace {

float area(Anchor shape) { return shape.width * shape.height; }
float likeness(Anchor a, Anchor b) { return iou({0, 0, a.width, a.height}, {0, 0, b.width, b.height}); }

}  // namespace

std::vector<Anchor> cluster_anchors(std::span<const Anchor> shapes, int count) {
  constexpr int kRounds = 100;
  constexpr Index kMostShapes = 20'000;
  std::vector<Anchor> sorted(shapes.begin(), shapes.end());
  std::ranges::stable_sort(sorted, {}, area);
  const Index size = std::ssize(sorted);

  // Starting evenly spaced in the logarithm of the area gives rare sizes an anchor, and needs no seed.
  const float smallest = area(sorted[size / 100]);
  const float ratio = area(sorted[size - 1 - size / 100]) / smallest;
  std::vector<Anchor> centres(count);
  for (int k = 0; k < count; ++k) {
    const float wanted = smallest * std::pow(ratio, (static_cast<float>(k) + 0.5f) / static_cast<float>(count));
    const Anchor model = *std::ranges::lower_bound(sorted.begin(), sorted.end() - 1, wanted, {}, area);
    const float scale = std::sqrt(wanted / area(model));
    centres[k] = {model.width * scale, model.height * scale};
  }
  for (int round = 0; round < kRounds; ++round) {
    std::vector<Anchor> sums(count, {0, 0});
    std::vector<float> members(count);
    for (Index i = 0; i < size; i += divide_up(size, kMostShapes)) {
      const auto k = std::ranges::max_element(centres, {}, [&](Anchor centre) { return likeness(centre, sorted[i]); }) -
                     centres.begin();
      sums[k] = {sums[k].width + sorted[i].width, sums[k].height + sorted[i].height};
      ++members[k];
    }
    for (int k = 0; k < count; ++k) {
      if (members[k] > 0) centres[k] = {sums[k].width / members[k], sums[k].height / members[k]};
    }
  }
  std::ranges::stable_sort(centres, {}, area);
  return centres;
}

}  // namespace darkling

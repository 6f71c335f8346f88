// The [detection] loss of YOLOv1.
#include <set>

#include "train/detection_losses.hpp"

namespace darkling {
namespace {

int responsible_slot(const GridHead& grid, const BoxProblem& problem, const CentredBox& truth, Random& random) {
  constexpr Index kSamplesAtRandom = 64'000;
  if (grid.random && problem.moment.seen < kSamplesAtRandom) return static_cast<int>(random.below(grid.slots));
  if (grid.forced) return truth.area() < 0.1f ? std::min(1, grid.slots - 1) : 0;
  // Any overlap beats any distance.
  return best_of(grid.slots, [&](int slot) {
    const CentredBox box = problem.outputs.box(problem.outputs.place_of(slot, truth));
    const float overlap = iou(box, truth);
    return overlap > 0 ? overlap
                       : -(square(box.x - truth.x) + square(box.y - truth.y) + square(box.width - truth.width) +
                           square(box.height - truth.height));
  });
}

}  // namespace

Cost detection_loss(const GridHead& grid, const BoxProblem& problem) {
  const HeadOutputs& outputs = problem.outputs;
  const ClassicLossWeights& weights = grid.weights;
  const auto set = [&](Place place, int entry, float target, float weight) {
    problem.delta(place, entry) = weight * (target - outputs.value(place, entry));
  };
  outputs.for_each_place([&](Place place) { set(place, kObjectness, 0, weights.no_object); });

  Random random = problem.moment.random;
  std::set<std::pair<int, int>> taken;
  std::vector<float> scores(grid.classes);
  for (const LabelledBox& truth : problem.truths) {
    const Place place = outputs.place_of(responsible_slot(grid, problem, truth.box, random), truth.box);
    if (!taken.emplace(place.row, place.column).second) continue;
    const std::array targets = outputs.targets(place, truth.box);
    for (int entry = 0; entry < 4; ++entry) set(place, entry, targets[entry], weights.box);
    set(place, kObjectness, weights.rescore ? iou(outputs.box(place), truth.box) : 1, weights.object);
    outputs.class_scores(place, scores);
    for (int k = 0; k < grid.classes; ++k)
      problem.delta(place, kFirstClass + k) = weights.classes * ((k == truth.class_id ? 1.0f : 0.0f) - scores[k]);
  }
  return {.summed = sum_of_squares(problem.deltas)};
}

}  // namespace darkling

// The [detection] loss of YOLOv1.
#include <set>

#include "tasks/boxes/darknet/losses.hpp"

namespace darkling {
namespace {

int responsible_slot(const nn::Grid& grid, const BoxProblem& problem, const CentredBox& truth, Random& random) {
  constexpr Index kSamplesAtRandom = 64'000;
  if (grid.random && problem.seen < kSamplesAtRandom) return static_cast<int>(random.below(grid.slots));
  if (grid.forced) return truth.area() < 0.1f ? std::min(1, grid.slots - 1) : 0;
  // Any overlap beats any distance.
  return best_of(grid.slots, [&](int slot) {
    const CentredBox box = problem.outputs.box(problem.outputs.cell_of(slot, truth));
    const float overlap = iou(box, truth);
    return overlap > 0 ? overlap
                       : -(square(box.x - truth.x) + square(box.y - truth.y) + square(box.width - truth.width) +
                           square(box.height - truth.height));
  });
}

}  // namespace

Cost detection_loss(const nn::Grid& grid, const BoxProblem& problem) {
  const HeadOutputs& outputs = problem.outputs;
  const ClassicLossWeights& weights = grid.weights;
  const auto set = [&](AnchorCell cell, int entry, float target, float weight) {
    problem.gradient(cell, entry) = weight * (outputs.value(cell, entry) - target);
  };
  outputs.for_each_cell([&](AnchorCell cell) { set(cell, kObjectness, 0, weights.no_object); });

  Random random = problem.random;
  std::set<std::pair<int, int>> taken;
  std::vector<float> scores(grid.classes);
  for (const Instance& truth : problem.truths) {
    const AnchorCell cell = outputs.cell_of(responsible_slot(grid, problem, truth.box, random), truth.box);
    if (!taken.emplace(cell.row, cell.column).second) continue;
    const std::array targets = outputs.targets(cell, truth.box);
    for (int entry = 0; entry < 4; ++entry) set(cell, entry, targets[entry], weights.box);
    set(cell, kObjectness, weights.rescore ? iou(outputs.box(cell), truth.box) : 1, weights.object);
    outputs.class_scores(cell, scores);
    for (int k = 0; k < grid.classes; ++k)
      problem.gradient(cell, kFirstClass + k) = weights.classes * (scores[k] - (k == truth.class_id ? 1.0f : 0.0f));
  }
  return {.summed = sum_of_squares(problem.gradients)};
}

}  // namespace darkling

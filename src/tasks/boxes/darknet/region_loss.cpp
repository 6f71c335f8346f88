// The [region] loss of YOLOv2 and YOLO9000, as the AlexeyAB fork has it.

#include "tasks/boxes/darknet/losses.hpp"

namespace darkling {
namespace {

struct RegionLoss {
  const nn::Region& region;
  const BoxProblem& problem;
  const ClassicLossWeights& weights = region.weights;
  const HeadOutputs& outputs = problem.outputs;
  std::vector<float> scores = std::vector<float>(region.classes);

  Cost compute() && {
    constexpr Index kSamplesWithPriors = 12'800;
    constexpr float kPriorWeight = 0.01f;
    outputs.for_each_cell([&](AnchorCell cell) {
      treat_as_background(cell);
      if (problem.seen < kSamplesWithPriors) set_box(cell, {0.5f, 0.5f, 0, 0}, kPriorWeight);
    });
    for (const Instance& truth : problem.truths) assign(truth);
    return {.summed = sum_of_squares(problem.gradients)};
  }

  /// Unlike [yolo], this loss keeps the logistic's slope.
  void set(AnchorCell cell, int entry, float target, float weight) const {
    const float value = outputs.value(cell, entry);
    const bool is_size = entry == kBoxWidth || entry == kBoxHeight;
    problem.gradient(cell, entry) = weight * (value - target) * (is_size ? 1 : value * (1 - value));
  }

  void set_box(AnchorCell cell, const std::array<float, 4>& targets, float weight) const {
    for (int entry = 0; entry < 4; ++entry) set(cell, entry, targets[entry], weight);
  }

  void treat_as_background(AnchorCell cell) {
    const auto [nearest, overlap] = problem.nearest_truth(cell);
    if (region.class_fix < 0) return set(cell, kObjectness, overlap, weights.no_object);
    if (nearest == nullptr || overlap <= region.ignore_threshold) return set(cell, kObjectness, 0, weights.no_object);
    if (region.class_fix > 0)
      set_classes(cell, nearest->class_id,
                  weights.classes * (region.class_fix == 2 ? outputs.value(cell, kObjectness) : 1));
  }

  void assign(const Instance& truth) {
    const auto likeness = [&](int slot) {
      const CentredBox own = outputs.box(outputs.cell_of(slot, truth.box));
      const Anchor shape = region.match_anchors ? outputs.anchor(slot) : Anchor{own.width, own.height};
      return iou({0, 0, shape.width, shape.height}, {0, 0, truth.box.width, truth.box.height});
    };
    const AnchorCell cell = outputs.cell_of(best_of(outputs.slots(), likeness), truth.box);
    set_box(cell, outputs.targets(cell, truth.box), weights.box);
    set(cell, kObjectness, weights.rescore ? iou(outputs.box(cell), truth.box) : 1, weights.object);
    set_classes(cell, truth.class_id, weights.classes);
  }

  void set_classes(AnchorCell cell, int class_id, float weight) {
    outputs.class_scores(cell, scores);
    const auto set_among = [&](Range rivals, int right, float scale) {
      for (auto k = static_cast<int>(rivals.begin); k < rivals.end; ++k)
        problem.gradient(cell, kFirstClass + k) = scale * (scores[k] - (k == right ? 1.0f : 0.0f));
    };
    if (!region.tree.content)
      return set_among({0, region.classes}, class_id, region.focal ? weight * focal_weight(scores[class_id]) : weight);
    for (int node = class_id; node != Tree::kNone; node = region.tree.content->parent(node))
      set_among(region.tree.content->siblings(node), node, weight);
  }
};

}  // namespace

Cost detection_loss(const nn::Region& region, const BoxProblem& problem) {
  return RegionLoss{region, problem}.compute();
}

}  // namespace darkling

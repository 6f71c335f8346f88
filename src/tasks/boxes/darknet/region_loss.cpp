// The [region] loss of YOLOv2 and YOLO9000, as the AlexeyAB fork has it.
#include <algorithm>

#include "tasks/boxes/darknet/losses.hpp"

namespace darkling {
namespace {

class RegionLoss {
 public:
  RegionLoss(const nn::Region& region, const BoxProblem& problem)
      : region_(region),
        weights_(region.weights),
        problem_(problem),
        outputs_(problem.outputs),
        scores_(region.classes) {}

  Cost compute() && {
    constexpr Index kSamplesWithPriors = 12'800;
    outputs_.for_each_cell([&](AnchorCell cell) {
      treat_as_background(cell);
      if (problem_.seen < kSamplesWithPriors) set_box(cell, {0.5f, 0.5f, 0, 0}, 0.01f);
    });
    for (const Instance& truth : problem_.truths) assign(truth);
    return {.summed = sum_of_squares(problem_.gradients)};
  }

 private:
  /// Unlike [yolo], this loss keeps the logistic's slope.
  void set(AnchorCell cell, int entry, float target, float weight) const {
    const float value = outputs_.value(cell, entry);
    const bool is_size = entry == kBoxWidth || entry == kBoxHeight;
    problem_.gradient(cell, entry) = weight * (value - target) * (is_size ? 1 : value * (1 - value));
  }

  void set_box(AnchorCell cell, const std::array<float, 4>& targets, float weight) const {
    for (int entry = 0; entry < 4; ++entry) set(cell, entry, targets[entry], weight);
  }

  void treat_as_background(AnchorCell cell) {
    const auto [nearest, overlap] = problem_.nearest_truth(cell);
    if (region_.class_fix < 0) return set(cell, kObjectness, overlap, weights_.no_object);
    if (nearest == nullptr || overlap <= region_.ignore_threshold) return set(cell, kObjectness, 0, weights_.no_object);
    if (region_.class_fix > 0)
      set_classes(cell, nearest->class_id,
                  weights_.classes * (region_.class_fix == 2 ? outputs_.value(cell, kObjectness) : 1));
  }

  void assign(const Instance& truth) {
    const auto likeness = [&](int slot) {
      const CentredBox own = outputs_.box(outputs_.cell_of(slot, truth.box));
      const Anchor shape = region_.match_anchors ? outputs_.anchor(slot) : Anchor{own.width, own.height};
      return iou({0, 0, shape.width, shape.height}, {0, 0, truth.box.width, truth.box.height});
    };
    const AnchorCell cell = outputs_.cell_of(best_of(outputs_.slots(), likeness), truth.box);
    set_box(cell, outputs_.targets(cell, truth.box), weights_.box);
    set(cell, kObjectness, weights_.rescore ? iou(outputs_.box(cell), truth.box) : 1, weights_.object);
    set_classes(cell, truth.class_id, weights_.classes);
  }

  void set_classes(AnchorCell cell, int class_id, float weight) {
    outputs_.class_scores(cell, scores_);
    const auto set_among = [&](Range rivals, int right, float scale) {
      for (auto k = static_cast<int>(rivals.begin); k < rivals.end; ++k)
        problem_.gradient(cell, kFirstClass + k) = scale * (scores_[k] - (k == right ? 1.0f : 0.0f));
    };
    if (!region_.tree.content)
      return set_among({0, region_.classes}, class_id,
                       region_.focal ? weight * focal_weight(scores_[class_id]) : weight);
    for (int node = class_id; node != Tree::kNone; node = region_.tree.content->parent(node))
      set_among(region_.tree.content->siblings(node), node, weight);
  }

  const nn::Region& region_;
  const ClassicLossWeights& weights_;
  const BoxProblem& problem_;
  const HeadOutputs& outputs_;
  std::vector<float> scores_;
};

}  // namespace

Cost detection_loss(const nn::Region& region, const BoxProblem& problem) {
  return RegionLoss(region, problem).compute();
}

}  // namespace darkling

// The [yolo] and [Gaussian_yolo] losses of the AlexeyAB fork. Gradients go to the logits without the logistic's slope.
#include <cmath>
#include <numbers>

#include "tasks/boxes/darknet/box_measures.hpp"
#include "tasks/boxes/darknet/losses.hpp"

namespace darkling {
namespace {

CentredBox anchor_box(const nn::Yolo& yolo, Shape input, int anchor) {
  return {0, 0, yolo.anchors[anchor].width / static_cast<float>(input.width),
          yolo.anchors[anchor].height / static_cast<float>(input.height)};
}

class YoloLoss {
 public:
  YoloLoss(const nn::Yolo& yolo, const BoxProblem& problem)
      : yolo_(yolo), settings_(yolo.loss), problem_(problem), outputs_(problem.outputs), scores_(yolo.classes) {}

  Cost compute() && {
    outputs_.for_each_cell([&](AnchorCell cell) { treat_as_background(cell); });
    for (const Instance& truth : problem_.truths) assign_to_anchors(truth);
    if (settings_.anchor_threshold < 1 || yolo_.gaussian)
      outputs_.for_each_cell([&](AnchorCell cell) { share_among_classes(cell); });
    sum_cost();
    for (float& value : problem_.gradients) value *= settings_.overall_weight;
    return cost_;
  }

 private:
  float& gradient(AnchorCell cell, int entry) const { return problem_.gradient(cell, entry); }
  float& sigma_gradient(AnchorCell cell, int entry) const {
    return problem_.gradients[outputs_.sigma_index(cell, entry)];
  }
  /// How much rarer a class is than the commonest.
  float balance(int class_id) const {
    const std::vector<float>& counts = settings_.class_counts;
    if (counts.empty()) return 1;
    return std::min(std::max(1.0f, std::ranges::max(counts)) / std::max(counts[class_id], 1.0f),
                    settings_.max_gradient);
  }

  /// Whether any class scores over 0.25.
  bool names_a_class(AnchorCell cell) const {
    const float least = yolo_.new_coords ? 0.25f : -std::log(3.0f);
    for (int k = 0; k < yolo_.classes; ++k) {
      if (problem_.raw[outputs_.index(cell, kFirstClass + k)] > least) return true;
    }
    return false;
  }

  /// Every cell is pushed towards "nothing here", unless it already describes some object well.
  void treat_as_background(AnchorCell cell) {
    const float objectness = outputs_.value(cell, kObjectness);
    gradient(cell, kObjectness) = settings_.object_weight * objectness;
    const bool confident = names_a_class(cell);
    if (problem_.truths.empty() || (!confident && settings_.truth_threshold >= 1)) return;

    const auto [nearest, best] = problem_.nearest_truth(cell);
    if (confident && best > settings_.ignore_threshold) {
      const float wanted = yolo_.gaussian ? square(best) : best;
      gradient(cell, kObjectness) = settings_.smooth_objectness ? settings_.object_weight * (objectness - wanted) : 0;
      if (settings_.smooth_objectness && yolo_.gaussian) push_classes(cell, nearest->class_id);
    }
    if (best <= settings_.truth_threshold) return;
    gradient(cell, kObjectness) =
        settings_.object_weight * (objectness - (settings_.smooth_objectness ? square(best) : 1));
    push_classes(cell, nearest->class_id);
    push_box(cell, *nearest);
    if (!settings_.smooth_objectness) return;
    gradient(cell, kFirstClass + nearest->class_id) =
        balance(nearest->class_id) * (scores_[nearest->class_id] - square(best));
  }

  void assign_to_anchors(const Instance& truth) {
    const CentredBox shape = {0, 0, truth.box.width, truth.box.height};
    const int best = best_anchor(yolo_, problem_.input, truth.box);
    for (int slot = 0; slot < outputs_.slots(); ++slot) {
      const int anchor = yolo_.mask[slot];
      const bool close_enough = settings_.anchor_threshold < 1 &&
                                measure_overlap(settings_.anchor_measure, anchor_box(yolo_, problem_.input, anchor),
                                                shape) > settings_.anchor_threshold;
      if (anchor == best || close_enough) assign(outputs_.cell_of(slot, truth.box), truth);
    }
  }

  void assign(AnchorCell cell, const Instance& truth) {
    push_box(cell, truth);
    if (!settings_.smooth_objectness || yolo_.gaussian || gradient(cell, kObjectness) == 0) {
      gradient(cell, kObjectness) =
          balance(truth.class_id) * settings_.object_weight * (outputs_.value(cell, kObjectness) - 1);
    }
    push_classes(cell, truth.class_id);
    if (settings_.box_loss == BoxMeasure::mse) return;
    const BoxMeasure reported = settings_.box_loss == BoxMeasure::giou ? BoxMeasure::giou : BoxMeasure::iou;
    const float overlap = measure_overlap(reported, outputs_.box(cell), truth.box);
    cost_.overlap_loss += settings_.box_weight * (1 - (std::isfinite(overlap) ? overlap : 0));
    ++cost_.assignments;
  }

  void add_clipped(float& sum, float value) const {
    if (std::isfinite(value)) sum += std::clamp(value, -settings_.max_gradient, settings_.max_gradient);
  }

  void push_box(AnchorCell cell, const Instance& truth) {
    constexpr float kSigmaFloor = 0.3f;
    const float weight = settings_.box_weight * balance(truth.class_id);
    const bool by_squares = settings_.box_loss == BoxMeasure::mse;
    if (!by_squares) push_overlap(cell, truth.box, weight);
    const std::array targets = outputs_.targets(cell, truth.box);
    const float smallness = 2 - truth.box.area();
    for (int entry = 0; entry < 4; ++entry) {
      const float gap = outputs_.value(cell, entry) - targets[entry];
      if (!yolo_.gaussian) {
        if (by_squares) gradient(cell, entry) += weight * smallness * gap;
        continue;
      }
      const float sigma = outputs_.sigma(cell, entry);
      const float density =
          std::exp(-square(gap / sigma) / 2) / (std::sqrt(2 * std::numbers::pi_v<float>) * (sigma + kSigmaFloor));
      const float trust = smallness / 2 * density / (density + 1e-9f);
      if (by_squares) add_clipped(gradient(cell, entry), weight * trust * gap / square(sigma));
      add_clipped(sigma_gradient(cell, entry),
                  settings_.sigma_weight * trust * (1 / (sigma + kSigmaFloor) - square(gap / sigma) / sigma));
    }
  }

  void push_overlap(AnchorCell cell, const CentredBox& truth, float weight) {
    std::array push = darknet_box_descent(settings_.box_loss, outputs_.box(cell), truth);
    if (yolo_.point_offset != 0) {
      push[kBoxX] += yolo_.point_offset * push[kBoxWidth];
      push[kBoxY] += yolo_.point_offset * push[kBoxHeight];
    }
    for (int entry = 0; entry < 4; ++entry) {
      const bool is_exponent = entry >= kBoxWidth && !yolo_.new_coords;
      add_clipped(gradient(cell, entry),
                  -weight * push[entry] * (is_exponent ? std::exp(outputs_.value(cell, entry)) : 1));
    }
  }

  void push_classes(AnchorCell cell, int class_id) {
    outputs_.class_scores(cell, scores_);
    const float smoothing = settings_.label_smoothing / 2;
    float& own = gradient(cell, kFirstClass + class_id);
    if ((yolo_.gaussian ? gradient(cell, kFirstClass) : own) != 0) {
      // Another object has this cell already, and its classes stay.
      own = balance(class_id) * (scores_[class_id] - (1 - smoothing));
    } else if (settings_.focal) {
      const float focus = focal_weight(scores_[class_id]);
      for (int k = 0; k < yolo_.classes; ++k)
        gradient(cell, kFirstClass + k) = focus * (scores_[k] - (k == class_id ? 1.0f : 0.0f));
    } else {
      for (int k = 0; k < yolo_.classes; ++k)
        gradient(cell, kFirstClass + k) = scores_[k] - (k == class_id ? 1 - smoothing : smoothing);
      if (!settings_.class_counts.empty()) own *= balance(class_id) * settings_.class_weight;
    }
  }

  void share_among_classes(AnchorCell cell) {
    const bool pushed = gradient(cell, kBoxX) != 0 || gradient(cell, kBoxY) != 0 || gradient(cell, kBoxWidth) != 0 ||
                        gradient(cell, kBoxHeight) != 0;
    if (!pushed || gradient(cell, kObjectness) == 0) return;
    float wanted = 0;
    for (int k = 0; k < yolo_.classes; ++k) wanted += gradient(cell, kFirstClass + k) < 0 ? 1.0f : 0.0f;
    for (int entry = 0; entry < 4; ++entry) {
      gradient(cell, entry) /= std::max(wanted, 1.0f);
      if (yolo_.gaussian) sigma_gradient(cell, entry) /= std::max(wanted, 1.0f);
    }
  }

  void sum_cost() {
    if (settings_.box_loss == BoxMeasure::mse || yolo_.gaussian) {
      cost_ = {.summed = sum_of_squares(problem_.gradients)};
      return;
    }
    for (int slot = 0; slot < outputs_.slots(); ++slot) {
      const Range entries = {outputs_.index({slot, 0, 0}, kObjectness), outputs_.index({slot + 1, 0, 0}, 0)};
      cost_.summed +=
          settings_.object_weight * sum_of_squares(problem_.gradients.subspan(entries.begin, entries.size()));
    }
  }

  const nn::Yolo& yolo_;
  const YoloLossSettings& settings_;
  const BoxProblem& problem_;
  const HeadOutputs& outputs_;
  std::vector<float> scores_;
  Cost cost_;
};

}  // namespace

int best_anchor(const nn::Yolo& yolo, Shape input, const CentredBox& box) {
  return best_of(static_cast<int>(yolo.anchors.size()), [&](int anchor) {
    return iou(anchor_box(yolo, input, anchor), {0, 0, box.width, box.height});
  });
}

Cost detection_loss(const nn::Yolo& yolo, const BoxProblem& problem) { return YoloLoss(yolo, problem).compute(); }

}  // namespace darkling

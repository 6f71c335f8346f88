// The [yolo] loss of the AlexeyAB fork. Its deltas go to the logits unchanged, without the logistic's slope.
#include <cmath>

#include "train/box_measures.hpp"
#include "train/losses.hpp"
#include "vision/head_outputs.hpp"

namespace darkling {
namespace {

class YoloLoss {
 public:
  YoloLoss(const Network& network, const Head& head, std::span<const float> raw, std::span<const LabelledBox> truths,
           std::span<float> delta)
      : yolo_(std::get<YoloHead>(head.kind)),
        settings_(yolo_.loss),
        input_(network.graph.input_shape()),
        outputs_(head, network.graph[head.reads].shape, input_, raw.data()),
        raw_(raw),
        truths_(truths),
        delta_(delta),
        scores_(yolo_.classes) {}

  Cost compute() && {
    std::ranges::fill(delta_, 0.0f);
    outputs_.for_each_place([&](Place place) { treat_as_background(place); });
    for (const LabelledBox& truth : truths_) assign_to_anchors(truth);
    if (settings_.anchor_threshold < 1) outputs_.for_each_place([&](Place place) { share_among_classes(place); });
    sum_cost();
    for (float& value : delta_) value *= settings_.overall_weight;
    return cost_;
  }

 private:
  float& delta(Place place, int entry) const { return delta_[outputs_.index(place, entry)]; }
  float balance(int class_id) const { return settings_.class_balance.empty() ? 1 : settings_.class_balance[class_id]; }

  /// Whether any class scores over 0.25.
  bool names_a_class(Place place) const {
    const float least = yolo_.new_coords ? 0.25f : -std::log(3.0f);
    for (int k = 0; k < yolo_.classes; ++k) {
      if (raw_[outputs_.index(place, kFirstClass + k)] > least) return true;
    }
    return false;
  }

  /// Every place is pushed towards "nothing here", unless it already describes some object well.
  void treat_as_background(Place place) {
    const float objectness = outputs_.value(place, kObjectness);
    delta(place, kObjectness) = -settings_.object_weight * objectness;
    const bool confident = names_a_class(place);
    if (truths_.empty() || (!confident && settings_.truth_threshold >= 1)) return;

    const CentredBox box = outputs_.box(place);
    const LabelledBox* nearest = &truths_.front();
    float best = 0;
    for (const LabelledBox& truth : truths_) {
      if (const float overlap = iou(box, truth.box); overlap > best) {
        best = overlap;
        nearest = &truth;
      }
    }
    if (confident && best > settings_.ignore_threshold) {
      delta(place, kObjectness) = settings_.smooth_objectness ? settings_.object_weight * (best - objectness) : 0;
    }
    if (best <= settings_.truth_threshold) return;
    delta(place, kObjectness) =
        settings_.object_weight * ((settings_.smooth_objectness ? square(best) : 1) - objectness);
    push_classes(place, nearest->class_id);
    push_box(place, *nearest);
    if (!settings_.smooth_objectness) return;
    delta(place, kFirstClass + nearest->class_id) =
        balance(nearest->class_id) * (square(best) - scores_[nearest->class_id]);
  }

  CentredBox anchor_box(int anchor) const {
    return {0, 0, yolo_.anchors[anchor].width / static_cast<float>(input_.width),
            yolo_.anchors[anchor].height / static_cast<float>(input_.height)};
  }

  void assign_to_anchors(const LabelledBox& truth) {
    const CentredBox shape = {0, 0, truth.box.width, truth.box.height};
    int best = 0;
    for (int anchor = 1; anchor < std::ssize(yolo_.anchors); ++anchor) {
      if (iou(anchor_box(anchor), shape) > iou(anchor_box(best), shape)) best = anchor;
    }
    const auto cell = [](float position, int cells) {
      return std::clamp(static_cast<int>(position * static_cast<float>(cells)), 0, cells - 1);
    };
    for (int slot = 0; slot < outputs_.slots(); ++slot) {
      const int anchor = yolo_.mask[slot];
      const bool close_enough =
          settings_.anchor_threshold < 1 &&
          measure_overlap(settings_.anchor_measure, anchor_box(anchor), shape) > settings_.anchor_threshold;
      if (anchor == best || close_enough)
        assign({slot, cell(truth.box.y, outputs_.grid().height), cell(truth.box.x, outputs_.grid().width)}, truth);
    }
  }

  void assign(Place place, const LabelledBox& truth) {
    push_box(place, truth);
    if (!settings_.smooth_objectness || delta(place, kObjectness) == 0) {
      delta(place, kObjectness) =
          balance(truth.class_id) * settings_.object_weight * (1 - outputs_.value(place, kObjectness));
    }
    push_classes(place, truth.class_id);
    if (settings_.box_loss == BoxMeasure::mse) return;
    const BoxMeasure reported = settings_.box_loss == BoxMeasure::giou ? BoxMeasure::giou : BoxMeasure::iou;
    const float overlap = measure_overlap(reported, outputs_.box(place), truth.box);
    cost_.overlap_loss += settings_.box_weight * (1 - (std::isfinite(overlap) ? overlap : 0));
    ++cost_.assignments;
  }

  void push_box(Place place, const LabelledBox& truth) {
    const float weight = settings_.box_weight * balance(truth.class_id);
    if (settings_.box_loss == BoxMeasure::mse) {
      const CentredBox anchor = anchor_box(yolo_.mask[place.slot]);
      const auto size_target = [&](float ratio) { return yolo_.new_coords ? std::sqrt(ratio / 4) : std::log(ratio); };
      const std::array target = {
          truth.box.x * static_cast<float>(outputs_.grid().width) - static_cast<float>(place.column),
          truth.box.y * static_cast<float>(outputs_.grid().height) - static_cast<float>(place.row),
          size_target(truth.box.width / anchor.width), size_target(truth.box.height / anchor.height)};
      for (int entry = 0; entry < 4; ++entry) {
        delta(place, entry) += weight * (2 - truth.box.area()) * (target[entry] - outputs_.value(place, entry));
      }
      return;
    }
    const std::array push = darknet_box_push(settings_.box_loss, outputs_.box(place), truth.box);
    for (int entry = 0; entry < 4; ++entry) {
      const bool is_exponent = entry >= kBoxWidth && !yolo_.new_coords;
      const float value = weight * push[entry] * (is_exponent ? std::exp(outputs_.value(place, entry)) : 1);
      if (std::isfinite(value)) delta(place, entry) += std::clamp(value, -settings_.max_delta, settings_.max_delta);
    }
  }

  void push_classes(Place place, int class_id) {
    outputs_.class_scores(place, scores_);
    const float smoothing = settings_.label_smoothing / 2;
    float& own = delta(place, kFirstClass + class_id);
    if (own != 0) {  // Another object has this place already, and its classes stay.
      own = balance(class_id) * (1 - smoothing - scores_[class_id]);
    } else if (settings_.focal) {
      const float p = scores_[class_id] + 1e-15f;
      const float focus = (1 - p) * (1 - p - 2 * p * std::log(p)) / 2;
      for (int k = 0; k < yolo_.classes; ++k)
        delta(place, kFirstClass + k) = focus * ((k == class_id ? 1.0f : 0.0f) - scores_[k]);
    } else {
      for (int k = 0; k < yolo_.classes; ++k)
        delta(place, kFirstClass + k) = (k == class_id ? 1 - smoothing : smoothing) - scores_[k];
      if (!settings_.class_balance.empty()) own *= balance(class_id) * settings_.class_weight;
    }
  }

  void share_among_classes(Place place) {
    const bool pushed = delta(place, kBoxX) != 0 || delta(place, kBoxY) != 0 || delta(place, kBoxWidth) != 0 ||
                        delta(place, kBoxHeight) != 0;
    if (!pushed || delta(place, kObjectness) == 0) return;
    float wanted = 0;
    for (int k = 0; k < yolo_.classes; ++k) wanted += delta(place, kFirstClass + k) > 0 ? 1.0f : 0.0f;
    for (int entry = 0; entry < 4; ++entry) delta(place, entry) /= std::max(wanted, 1.0f);
  }

  void sum_cost() {
    const bool by_squares = settings_.box_loss == BoxMeasure::mse;
    for (int slot = 0; slot < outputs_.slots(); ++slot) {
      const Range entries = {outputs_.index({slot, 0, 0}, by_squares ? kBoxX : kObjectness),
                             outputs_.index({slot + 1, 0, 0}, 0)};
      float sum = 0;
      for (Index i = entries.begin; i < entries.end; ++i) {
        if (delta_[i] != 0) sum += square(delta_[i]);
      }
      cost_.summed += by_squares ? sum : settings_.object_weight * sum;
    }
  }

  const YoloHead& yolo_;
  const YoloLossSettings& settings_;
  Shape input_;
  HeadOutputs outputs_;
  std::span<const float> raw_;
  std::span<const LabelledBox> truths_;
  std::span<float> delta_;
  std::vector<float> scores_;
  Cost cost_;
};

}  // namespace

Cost yolo_loss(const Network& network, const Head& head, std::span<const float> raw,
               std::span<const LabelledBox> truths, std::span<float> delta) {
  return YoloLoss(network, head, raw, truths, delta).compute();
}

}  // namespace darkling

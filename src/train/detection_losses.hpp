// The losses of the heads that find boxes, and what they share.
#pragma once

#include <cmath>

#include "train/losses.hpp"
#include "vision/head_outputs.hpp"

namespace darkling {

/// One picture at one head.
struct BoxProblem {
  HeadOutputs outputs;
  Shape input;
  std::span<const float> raw;
  std::span<const LabelledBox> truths;
  std::span<float> deltas;  // Zero at first.
  Moment moment;

  float& delta(Place place, int entry) const { return deltas[outputs.index(place, entry)]; }

  /// The truth that a place's box overlaps most, and by how much. It is null only if there are none.
  std::pair<const LabelledBox*, float> nearest_truth(Place place) const {
    if (truths.empty()) return {nullptr, 0.0f};
    const CentredBox box = outputs.box(place);
    std::pair<const LabelledBox*, float> nearest = {&truths.front(), 0.0f};
    for (const LabelledBox& truth : truths) {
      if (const float overlap = iou(box, truth.box); overlap > nearest.second) nearest = {&truth, overlap};
    }
    return nearest;
  }
};

Cost detection_loss(const YoloHead& yolo, const BoxProblem& problem);
Cost detection_loss(const RegionHead& region, const BoxProblem& problem);
Cost detection_loss(const GridHead& grid, const BoxProblem& problem);

/// The anchor, of all the heads', whose shape is most like the box's.
int best_anchor(const YoloHead& yolo, Shape input, const CentredBox& box);

/// The first index below `count` with the highest score.
int best_of(int count, const auto& score_of) {
  int best = 0;
  float highest = score_of(0);
  for (int i = 1; i < count; ++i) {
    if (const float score = score_of(i); score > highest) {
      best = i;
      highest = score;
    }
  }
  return best;
}

/// What the focal loss multiplies the class deltas by, given the score of the true class.
inline float focal_weight(float score) {
  const float p = score + 1e-15f;
  return (1 - p) * (1 - p - 2 * p * std::log(p)) / 2;
}

}  // namespace darkling

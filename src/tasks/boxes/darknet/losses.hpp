// The losses of the heads that find boxes, and what they share.
#pragma once

#include <cmath>

#include "geometry/overlap.hpp"
#include "tasks/boxes/darknet/head_outputs.hpp"

namespace darkling {

/// A head's loss on some samples, in the parts that Darknet's report is made of.
struct Cost {
  double summed = 0;
  double overlap_loss = 0;  // Averaged over `assignments`, not summed.
  Index assignments = 0;

  void operator+=(const Cost& other) {
    summed += other.summed;
    overlap_loss += other.overlap_loss;
    assignments += other.assignments;
  }
  double total() const { return summed + (assignments > 0 ? overlap_loss / static_cast<double>(assignments) : 0); }
};

inline double sum_of_squares(std::span<const float> values) {
  float sum = 0;
  for (const float value : values) {
    if (value != 0) sum += square(value);
  }
  return sum;
}

/// One picture at one head.
struct BoxProblem {
  HeadOutputs outputs;
  Shape input;
  std::span<const float> raw;
  std::span<const Instance> truths;
  std::span<float> gradients;  // Zero at first.
  Index seen;                  // Samples so far.
  Random random;

  float& gradient(AnchorCell cell, int entry) const { return gradients[outputs.index(cell, entry)]; }

  /// The truth that a cell's box overlaps most, and by how much. It is null only if there are none.
  std::pair<const Instance*, float> nearest_truth(AnchorCell cell) const {
    if (truths.empty()) return {nullptr, 0.0f};
    const CentredBox box = outputs.box(cell);
    std::pair<const Instance*, float> nearest = {&truths.front(), 0.0f};
    for (const Instance& truth : truths) {
      if (const float overlap = iou(box, truth.box); overlap > nearest.second) nearest = {&truth, overlap};
    }
    return nearest;
  }
};

Cost detection_loss(const nn::Yolo& yolo, const BoxProblem& problem);
Cost detection_loss(const nn::Region& region, const BoxProblem& problem);
Cost detection_loss(const nn::Grid& grid, const BoxProblem& problem);

double contrastive_loss(const nn::Contrastive& contrastive, const LossProblem& problem);

/// The anchor, of all the heads', whose shape is most like the box's.
int best_anchor(const nn::Yolo& yolo, Shape input, const CentredBox& box);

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

/// What the focal loss multiplies the class gradients by, given the score of the true class.
inline float focal_weight(float score) {
  const float p = score + 1e-15f;
  return (1 - p) * (1 - p - 2 * p * std::log(p)) / 2;
}

}  // namespace darkling

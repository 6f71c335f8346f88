#pragma once

#include <span>

#include "data/sampler.hpp"
#include "graph/network.hpp"

namespace darkling {

/// A head's cost on some samples, in the parts that Darknet's report is made of.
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

/// Sets the delta of one sample at one head. `values` are those of Head::reads.
Cost compute_loss(const Network& network, const Head& head, std::span<const float> values, const Truth& truth,
                  std::span<float> delta);

Cost yolo_loss(const Network& network, const Head& head, std::span<const float> raw,
               std::span<const LabelledBox> truths, std::span<float> delta);

/// Why a network cannot be trained. Empty if it can.
std::vector<std::string> find_training_obstacles(const Network& network);

}  // namespace darkling

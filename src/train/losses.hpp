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

/// Where training stands, for the losses that change over time.
struct Moment {
  Index seen = 0;  // Samples so far, with this pass.
  Random random = Random(0);
};

/// Sets the delta of one sample at one head. `values` are those of Head::reads. A ContrastiveHead is left alone.
Cost compute_loss(const Network& network, const Head& head, std::span<const float> values, const Truth& truth,
                  std::span<float> delta, const Moment& moment = {});
/// Sets the delta of a whole pass at a ContrastiveHead.
Cost contrastive_loss(const Network& network, const Head& head, std::span<const float> values,
                      std::span<const Truth> truths, std::span<float> delta);

double sum_of_squares(std::span<const float> values);

/// Why a network cannot be trained. Empty if it can.
std::vector<std::string> find_training_obstacles(const Network& network);

}  // namespace darkling

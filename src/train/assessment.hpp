// One pass of a model over a validation set, and everything that is learnt from it.
#pragma once

#include <map>

#include "darkling/evaluation.hpp"
#include "data/coco.hpp"
#include "data/sampler.hpp"
#include "plan/backend.hpp"
#include "vision/average_precision.hpp"

namespace darkling {

struct Guess {
  int truth = 0;
  int best = 0;
  float best_score = 0;
  float true_score = 0;
  int rank = 0;  // Of the true class; 0 is first.
};

struct Assessment {
  Evaluation summary;
  std::vector<JudgedPicture> pictures;     // Detectors.
  std::vector<ClassPrecision> precisions;  // Detectors, by class.
  std::vector<Guess> guesses;              // Other networks.
};

/// The ranks share the work, and each gets the whole result.
Assessment assess(Backend& backend, Communicator& team, std::span<const float> parameters, const SampleSource& source,
                  const CocoAnnotations* annotations = nullptr);

/// The figure by which one set of weights beats another.
double merit(const Evaluation& evaluation);

/// What a user sees at the default threshold.
struct Mistakes {
  static constexpr int kNothing = -1;
  static constexpr float kThreshold = 0.25f;

  std::map<std::pair<int, int>, Index> confusion;  // By truth, then answer. Either may be kNothing.
  std::vector<float> badness;                      // By sample. For a detector, its missed and false boxes.
};

Mistakes find_mistakes(const Assessment& assessment);

}  // namespace darkling

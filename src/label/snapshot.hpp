// The confirmed pictures at one moment, parted into those to learn and those to score on.
#pragma once

#include "data/provenance.hpp"
#include "label/history.hpp"

namespace darkling::label {

struct Sample {
  const Picture* picture;
  std::vector<Instance> labels;
};

struct Snapshot {
  Index confirmed = 0;  // With those that serve for neither, such as a test set.
  std::vector<Sample> training;
  std::vector<Sample> held_out;

  /// Adds to the history's held-out pictures until there are enough, but none that the first model has learnt.
  static Snapshot take(Store& store, LearningHistory& history, const Provenance& first_model);

  std::string digest_of_held_out(const Store& store) const;
  /// A set of its own that `train` can open, so that the user's next changes cannot disturb that.
  void write_training_set(const Store& store, const fs::path& folder, std::uint64_t seed) const;
};

}  // namespace darkling::label

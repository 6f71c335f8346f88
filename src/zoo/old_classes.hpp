// What becomes of a model's classes when it is fine-tuned on data that has others.
#pragma once

#include "darkling/train.hpp"
#include "data/dataset.hpp"
#include "model/network.hpp"

namespace darkling {

/// For each class its number in the old model, or -1. They are matched as in `eval`.
std::vector<int> old_ids_of(const std::vector<std::string>& names, const std::vector<std::string>& old_names);

/// Gives the data the classes that the new model will have. Those of the old one stay, in their places, unless the
/// options drop them or the data shares none.
void adopt_old_classes(Dataset& dataset, const std::vector<std::string>& old_names, const TrainOptions& options);

struct ClassChanges {
  std::vector<int> kept;           // Old classes without a label in the training set.
  std::vector<std::string> notes;  // What happens to which.
};

/// For data that has adopted the old classes. Throws if a classifier would have to keep any.
ClassChanges compare_classes(const Network& trained, const Dataset& dataset, const TrainOptions& options);

}  // namespace darkling

// Where a run ends.
#pragma once

#include "train/checkpoint.hpp"
#include "train/training_data.hpp"

namespace darkling {

/// Times a few steps from all over the schedule, and returns how many fit into `minutes` beside the validations.
Index steps_within(double minutes, Backend& backend, Communicator& communicator, Network network,
                   const TrainingData& data, const Checkpoint& start);

/// Returns the last step, and records it in the state. A resumed run that is to go further than its schedule gets a
/// longer one.
Index settle_length(const TrainOptions& options, Network& network, Index samples, RunState& state, bool resumes);

}  // namespace darkling

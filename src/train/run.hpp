// The loop of a training: steps, validations and saves.
#pragma once

#include "data/loader.hpp"
#include "distributed/work_share.hpp"
#include "runtime/backend.hpp"
#include "train/checkpoint.hpp"
#include "train/run_folder.hpp"
#include "train/training_data.hpp"

namespace darkling {

struct RunSetting {
  Backend& backend;
  Communicator& communicator;
  const TrainOptions& options;
  const Network& network;
  const TrainingData& data;
  const RunFolder* folder;  // Null except on rank 0, which alone writes.
  Index last_step;
};

Index validation_interval(Index length, const SampleSource& validation);

LoaderSettings loader_settings(Backend& backend, Communicator& communicator, const Network& network,
                               const Dataset& dataset, const RunState& state, const WorkShare& share);

TrainResult run_from(const RunSetting& setting, Checkpoint checkpoint);

}  // namespace darkling

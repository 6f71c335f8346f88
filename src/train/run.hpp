// The loop of a training: steps, validations and saves.
#pragma once

#include "runtime/backend.hpp"
#include "train/checkpoint.hpp"
#include "train/project.hpp"
#include "train/run_folder.hpp"

namespace darkling {

struct RunSetting {
  Backend& backend;
  Communicator& communicator;
  const TrainOptions& options;
  const Project& project;
  const RunFolder* folder;  // Null except on rank 0, which alone writes.
};

Index find_last_step(const TrainOptions& options, const Network& network, const RunState& state);

TrainResult run_from(const RunSetting& setting, Checkpoint checkpoint);

}  // namespace darkling

// Sets a run up on all ranks, and hands it to the loop.
#pragma once

#include "base/communicator.hpp"
#include "darkling/train.hpp"
#include "runtime/backend.hpp"

namespace darkling {

/// Starts or resumes a run, and takes it to its end.
TrainResult run_training(Backend& backend, Communicator& communicator, TrainOptions options);

}  // namespace darkling

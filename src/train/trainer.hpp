#pragma once

#include "darkling/train.hpp"
#include "plan/backend.hpp"

namespace darkling {

/// Starts or resumes a run, and takes it to its end.
TrainResult run_training(Backend& backend, TrainOptions options);

}  // namespace darkling

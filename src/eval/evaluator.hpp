// Scores a model on one split.
#pragma once

#include "data/sampler.hpp"
#include "runtime/backend.hpp"
#include "tasks/outcome.hpp"

namespace darkling {

/// Runs a model over a split, and has its label kind score it. The ranks share the work, and each gets the whole
/// result.
Scorecard evaluate_split(Backend& backend, Communicator& communicator, std::span<const float> parameters,
                         const SampleSource& source, std::optional<float> threshold = {});

}  // namespace darkling

// The trial that a GPU must pass before it is given any work.
#pragma once

#include "runtime/backend.hpp"

namespace darkling::testcases {

/// Runs and trains a small detector on both devices. Gives the largest distance between their results.
double distance_on_detector(Backend& backend, Backend& trusted, Precision precision);

/// Throws unless the device agrees with the processor, in its own precision and in the one that it trains in.
/// The verdict is kept under `identity`, which names all that it depends on.
void require_proven(Backend& backend, std::string_view identity);

}  // namespace darkling::testcases

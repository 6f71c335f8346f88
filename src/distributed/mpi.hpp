// Communication through MPI, whose library is loaded only when there are several ranks.
#pragma once

#include <memory>

#include "base/communicator.hpp"
#include "distributed/launcher.hpp"
#include "distributed/plugin/calls.hpp"

namespace darkling {

/// Loads the family's library, and Darkling's plug-in for it.
const MpiCalls& load_mpi(MpiFamily family);

/// Starts MPI, and ends it with the communicator unless something has failed.
std::unique_ptr<Communicator> connect_with_mpi(Launch launch, double patience_seconds);

}  // namespace darkling

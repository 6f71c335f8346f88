// What mpirun and srun tell a process about itself.
#pragma once

#include <optional>

#include "platform/system.hpp"

namespace darkling {

enum class MpiFamily { open_mpi, mpich };

struct Launch {
  MpiFamily family;
  int ranks;
};

/// Nothing for a process that runs alone. Throws if it is one of several that cannot reach each other, which would
/// all train alone into the same folder.
std::optional<Launch> find_launch();

/// Open MPI ties each rank to one core or socket unless told otherwise, which would leave most of a host idle.
/// A binding that the user asked for stays.
void undo_default_binding();

}  // namespace darkling

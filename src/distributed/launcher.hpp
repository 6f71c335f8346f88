// What mpirun and srun tell a process about itself.
#pragma once

#include <string>

namespace darkling {

/// 1 for a process that was started by hand.
int ranks_launched();

/// Open MPI ties each rank to one core or socket unless told otherwise, which would leave most of a host idle.
/// A binding that the user asked for stays.
void undo_default_binding();

std::string host_name();
/// The same for two processes of a host that may run on the same cores.
std::string affinity_mask();

}  // namespace darkling

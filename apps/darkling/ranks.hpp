// Training on several ranks.
#pragma once

#include "commands.hpp"

namespace darkling::cli {

/// Nothing if this process trains alone. Given a list of devices outside mpirun, it becomes an mpirun of one rank each.
std::optional<Cluster> join_or_launch(const Arguments& arguments);

}  // namespace darkling::cli

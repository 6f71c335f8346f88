#include "platform/system.hpp"

#include "platform/machine.hpp"

namespace darkling {

// Only ranks ask these, and there is no plug-in for an MPI here.
std::filesystem::path parent_program() { return {}; }
std::vector<std::string> parent_arguments() { return {}; }
void take_parents_cores() {}
std::string affinity_mask() { return {}; }

std::string host_name() { return environment("COMPUTERNAME").value_or(""); }

bool should_reuse_addresses() { return false; }

const char* camera_format() { return "dshow"; }
std::string camera_file(const std::string& /*number*/) { return {}; }

}  // namespace darkling

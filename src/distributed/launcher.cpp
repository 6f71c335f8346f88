#include "distributed/launcher.hpp"

#include <sched.h>
#include <unistd.h>

#include <array>

#include "base/text.hpp"
#include "platform/machine.hpp"

namespace darkling {

int ranks_launched() {
  const auto number = [](const char* name) { return parse_integer(environment(name).value_or("")); };
  // The count of Slurm's tasks is also set in a batch commands, which is no rank; that of a step is not.
  return static_cast<int>(number("OMPI_COMM_WORLD_SIZE").value_or(number("SLURM_STEP_NUM_TASKS").value_or(1)));
}

void undo_default_binding() {
  const bool asked_for = environment("OMPI_MCA_hwloc_base_binding_policy") ||
                         environment("OMPI_MCA_hwloc_base_cpu_list") ||
                         environment("OMPI_MCA_rmaps_base_mapping_policy") || environment("OMPI_MCA_orte_rankfile");
  if (asked_for || !environment("OMPI_MCA_orte_bound_at_launch")) return;
  // The launcher's own mask holds whatever limits the job was given.
  cpu_set_t allowed;
  if (sched_getaffinity(getppid(), sizeof allowed, &allowed) == 0) sched_setaffinity(0, sizeof allowed, &allowed);
}

std::string host_name() {
  std::array<char, 256> name{};
  gethostname(name.data(), name.size() - 1);
  return name.data();
}

std::string affinity_mask() {
  cpu_set_t allowed{};
  sched_getaffinity(0, sizeof allowed, &allowed);
  return {reinterpret_cast<const char*>(&allowed), sizeof allowed};
}

}  // namespace darkling

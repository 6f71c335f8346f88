#include "distributed/launcher.hpp"

#include "base/error.hpp"
#include "base/text.hpp"
#include "platform/machine.hpp"

namespace darkling {

namespace {

std::optional<int> launch_number(const char* name) {
  const std::optional<Index> number = parse_integer(environment(name).value_or(""));
  return number ? std::optional(static_cast<int>(*number)) : std::nullopt;
}

std::optional<Launch> if_several(MpiFamily family, int ranks) {
  return ranks > 1 ? std::optional(Launch{family, ranks}) : std::nullopt;
}

/// Version 4 passes its options on as variables. Version 5 does not, so its command line is read.
bool has_default_binding() {
  for (const char* name :
       {"OMPI_MCA_hwloc_base_binding_policy", "OMPI_MCA_hwloc_base_cpu_list", "OMPI_MCA_rmaps_base_mapping_policy",
        "OMPI_MCA_orte_rankfile", "PRTE_MCA_hwloc_default_binding_policy", "PRTE_MCA_hwloc_default_cpu_list"}) {
    if (environment(name)) return false;
  }
  if (!environment("PRTE_LAUNCHED")) return environment("OMPI_MCA_orte_bound_at_launch").has_value();
  for (const std::string& word : parent_arguments()) {
    for (const char* option : {"-bind-to", "-map-by", "-cpu-set", "-cpu-list", "-rankfile"}) {
      if (word.starts_with('-') && word.find(option) != std::string::npos) return false;
    }
  }
  return true;
}

}  // namespace

std::optional<Launch> find_launch() {
  if (const auto ranks = launch_number("OMPI_COMM_WORLD_SIZE")) return if_several(MpiFamily::open_mpi, *ranks);
  if (const auto ranks = launch_number("PMI_SIZE")) return if_several(MpiFamily::mpich, *ranks);
  // The count of Slurm's tasks is also set in a batch script, which is no rank; that of a step is not.
  if (const auto ranks = launch_number("SLURM_STEP_NUM_TASKS")) {
    if (*ranks > 1 && !environment("PMIX_RANK"))
      fail(
          "srun has started {} tasks that cannot reach each other; give it --mpi=pmix for Open MPI, or --mpi=pmi2 for "
          "MPICH",
          *ranks);
    return if_several(MpiFamily::open_mpi, *ranks);
  }
  for (const char* name : {"PMIX_RANK", "PMI_RANK", "PMI_ID", "PALS_RANKID", "ALPS_APP_PE", "MPIRUN_RANK", "RANK"}) {
    if (launch_number(name) && (name != std::string_view("RANK") || launch_number("WORLD_SIZE") > 1))
      fail(
          "{} is set, so this is one of several processes, but their launcher is unknown; use the mpirun of Open MPI "
          "or "
          "MPICH, or srun, or unset it to train alone",
          name);
  }
  return std::nullopt;
}

void undo_default_binding() {
  // The launcher's own mask holds whatever limits the job was given.
  if (has_default_binding()) take_parents_cores();
}

}  // namespace darkling

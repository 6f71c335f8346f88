#include "ranks.hpp"

#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>

namespace darkling::cli {

std::optional<Cluster> join_or_launch(const Arguments& arguments) {
  std::optional<Cluster> cluster = Cluster::join(arguments.patience);
  const auto devices = std::ranges::count(arguments.device, ',') + 1;
  if (cluster || devices == 1) return cluster;

  // The user has asked for Darkling, not for mpirun, so its notices and its objection to root are out of place.
  std::vector<std::string> words = {"mpirun",
                                    "-np",
                                    std::to_string(devices),
                                    "--oversubscribe",
                                    "--bind-to",
                                    "none",
                                    "--allow-run-as-root",
                                    "--quiet",
                                    std::filesystem::read_symlink("/proc/self/exe")};
  words.insert(words.end(), arguments.all_words.begin() + 1, arguments.all_words.end());
  std::vector<char*> pointers(words.size() + 1);
  std::ranges::transform(words, pointers.begin(), [](std::string& word) { return word.data(); });
  execvp(pointers[0], pointers.data());
  throw Error(fmt::format("several devices need Open MPI's mpirun (openmpi-bin), which cannot be started: {}",
                          std::generic_category().message(errno)));
}

}  // namespace darkling::cli

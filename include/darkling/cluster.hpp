// Training one model in several processes.
#pragma once

#include <optional>

#include "darkling/device.hpp"

namespace darkling {

class Communicator;

/// The processes that mpirun or srun has started together, to train one model. Copies share one connection.
class DARKLING_API Cluster {
 public:
  /// Starts MPI, once in a process, or gives nothing if this process was started alone. A rank that is silent for
  /// `patience_seconds` makes the others' training throw. After any error the process should exit, which ends the job.
  static std::optional<Cluster> join(double patience_seconds = 60);

  int rank() const;
  int size() const;

  /// This rank's device. Of "cuda", "opencl", "auto" or a list such as "cuda:0,2", the ranks of a host take one GPU
  /// each. 0 threads means this rank's share of the host's cores.
  Device device(std::string_view name = "auto", int threads = 0, Precision precision = Precision::fp32) const;

 private:
  Cluster() = default;
  friend Communicator& communicator_of(const Cluster& cluster);

  std::shared_ptr<Communicator> communicator_;
};

}  // namespace darkling

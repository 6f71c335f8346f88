// What the ranks tell each other during a step, so that all hold what one process would.
#pragma once

#include "base/communicator.hpp"
#include "distributed/work_share.hpp"
#include "runtime/backend.hpp"

namespace darkling {

/// The parameters in buckets, last first, since that is the order in which their gradients become final.
std::vector<Range> make_buckets(std::span<const ParameterTensor> tensors);

class DataParallel {
 public:
  DataParallel(Communicator& communicator, Backend& backend, TrainingProgram& program, const Graph& graph,
               const WorkShare& share);

  /// Lets batch norm see the whole of a micro-batch that is split.
  void join_pieces(MicroBatch& micro_batch);

  void begin_step();
  /// The step's last backward pass, during which the sums of the gradients get under way.
  void last_backward();
  /// Returns the whole step's cost, or NaN if anything is not finite on any rank. `kept` is the share of a running
  /// statistic that would outlast the micro-batches after this rank's.
  double end_step(double cost, double kept);
  /// The gradients of layers that were not updated go on adding up. Only one rank may keep them.
  void forget_leftovers(const Update& update);

 private:
  void start_buckets_from(ParameterId first);

  Communicator& communicator_;
  TrainingProgram& program_;
  WorkShare share_;
  std::vector<ParameterTensor> tensors_;
  std::vector<int> updates_;  // By tensor: how often a micro-batch moves it. Recurrent layers do at every time step.
  std::vector<Range> buckets_;
  std::size_t started_ = 0;
  std::unique_ptr<AllReduce> all_reduce_;
  std::vector<float> before_;  // Only the statistics are filled in.
  std::vector<float> after_;
};

}  // namespace darkling

// What the ranks tell each other during a step, so that all hold what one process would.
#pragma once

#include "base/communicator.hpp"
#include "plan/backend.hpp"
#include "train/work_share.hpp"

namespace darkling {

/// The parameters in buckets, last first, since that is the order in which their deltas become final.
std::vector<Range> make_buckets(std::span<const ParameterTensor> tensors);

class Exchange {
 public:
  Exchange(Communicator& team, Backend& backend, TrainingProgram& program, const Graph& graph, const WorkShare& share);

  /// Lets batch norm see the whole of a pass that is split.
  void join_pieces(Pass& pass);

  void begin_step();
  /// The step's last backward pass, during which the sums of the deltas get under way.
  void last_backward();
  /// Returns the whole step's cost, or NaN if anything is not finite on any rank. `kept` is the share of a rolling
  /// statistic that would outlast the passes after this rank's.
  double end_step(double cost, double kept);
  /// The deltas of layers that were not updated go on adding up. Only one rank may keep them.
  void forget_leftovers(const Update& update);

 private:
  void start_buckets_from(ParameterId first);

  Communicator& team_;
  TrainingProgram& program_;
  WorkShare share_;
  std::vector<ParameterTensor> tensors_;
  std::vector<int> rolls_;  // By tensor: how often a pass moves it. Recurrent layers do at every time step.
  std::vector<Range> buckets_;
  std::size_t started_ = 0;
  std::unique_ptr<DeltaSummer> summer_;
  std::vector<float> before_;  // Only the statistics are filled in.
  std::vector<float> after_;
};

}  // namespace darkling

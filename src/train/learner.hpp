#pragma once

#include "data/loader.hpp"
#include "formats/cfg_syntax.hpp"
#include "train/checkpoint.hpp"
#include "train/exchange.hpp"

namespace darkling {

/// The most samples that one pass can take in the memory available. It divides the cfg's batch.
int choose_pass_size(Backend& backend, const CfgFile& cfg, const Network& network, bool multi_scale,
                     Index available_bytes);

/// Takes optimiser steps. It knows nothing of files.
class Learner {
 public:
  /// `state` is read at every step.
  Learner(Backend& backend, Communicator& team, const CfgFile& cfg, const Network& network, const RunState& state,
          const std::array<std::vector<float>, kSlotCount>& slots);

  const WorkShare& share() const { return share_; }

  /// Takes the step after RunState::step, on this rank's share of a batch. If anything in it is not finite, nothing
  /// changes and the loss is NaN.
  StepRecord step(const Batch& batch);

  std::vector<float> parameters() const { return program_->read(Slot::parameters); }
  /// With the live rolling statistics. Empty unless an average is being kept.
  std::vector<float> averaged_parameters() const;
  std::array<std::vector<float>, kSlotCount> slots() const;

 private:
  Request request_at(Index step) const;
  void prepare(Shape input, Index step);
  double run_pass(const Batch& batch, Index step, Index index);
  /// Sets the seeds, and returns the cost.
  double compute_losses(std::span<const Truth> truths, Index seen, const Random& random);
  float rolling_share(Index step, Index pass) const;
  void apply(Index step, float rate);

  Backend& backend_;
  const CfgFile& cfg_;
  const Network& network_;
  const RunState& state_;
  WorkShare share_;
  Network sized_;  // For the current input size, and unrolled.
  Request request_;
  std::unique_ptr<TrainingProgram> program_;
  std::optional<Exchange> exchange_;  // With other ranks, if there are any.
  bool averaging_;
};

/// The random streams of a run.
enum RunStream : std::uint64_t { kInitialWeights, kSamples, kPasses, kRates, kSizes };

}  // namespace darkling

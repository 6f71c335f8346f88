// The steps of a training: forward, loss, backward and update.
#pragma once

#include "data/loader.hpp"
#include "distributed/data_parallel.hpp"
#include "train/checkpoint.hpp"
#include "train/teacher.hpp"

namespace darkling {

/// The most samples that one micro-batch can take in the memory available. It divides the cfg's batch.
int choose_micro_batch_size(Backend& backend, const Network& network, bool multi_scale, Index available_bytes);

/// Takes optimiser steps. It knows nothing of files.
class Learner {
 public:
  static constexpr double kFirstLossScale = 1024;

  /// `state` is read at every step.
  Learner(Backend& backend, Communicator& communicator, const Network& network, const RunState& state,
          const Checkpoint& start);

  const WorkShare& share() const { return share_; }

  /// Takes the step after RunState::step, on this rank's share of a batch. If anything in it is not finite, nothing
  /// changes and the loss is NaN.
  /// In fp16, a step whose gradients overflow is first taken again with a smaller loss scale.
  StepRecord step(const Batch& batch);
  double loss_scale() const { return loss_scale_; }

  std::vector<float> parameters() const { return program_->read(OptimiserState::parameters); }
  /// Those to score and to save.
  std::vector<float> model_parameters() const {
    return averaging_ && network_.recipe.average_span > 0 ? averaged_parameters() : parameters();
  }
  /// With the live running statistics. Empty unless an average is being kept.
  std::vector<float> averaged_parameters() const;
  std::array<std::vector<float>, kOptimiserStates> arrays() const;

 private:
  /// One micro-batch of a batch.
  struct Piece {
    std::span<const float> inputs;
    std::span<const Truth> truths;
    Random random;
    MicroBatch micro_batch;
  };

  Request request_at(Index step) const;
  void prepare(Shape input, Index step);
  /// Adds up the gradients, and returns the loss.
  float run_batch(const Batch& batch, Index step);
  void grow_loss_scale();
  Piece piece_of(const Batch& batch, Index step, Index index);
  double run_micro_batch(const Batch& batch, Index step, Index index);
  /// Sets the output gradients, and returns the loss.
  double compute_losses(std::span<const Truth> truths, Index seen, const Random& random, const MicroBatch& micro_batch);
  float norm_momentum(Index step, Index index) const;
  void apply(Index step, float rate);

  Backend& backend_;
  const Network& network_;
  const RunState& state_;
  WorkShare share_;
  Network sized_;  // For the current input size, and unrolled.
  Request request_;
  std::unique_ptr<TrainingProgram> program_;
  std::optional<DataParallel> data_parallel_;  // With other ranks, if there are any.
  std::optional<Teacher> teacher_;
  bool averaging_;
  double loss_scale_;
};

/// The random streams of a run.
enum RunStream : std::uint64_t { kInitialWeights, kSamples, kMicroBatches, kRates, kSizes, kStatistics };

}  // namespace darkling

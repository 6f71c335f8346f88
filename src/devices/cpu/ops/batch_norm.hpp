// Batch norm in training, fused with its activation.
#pragma once

#include "devices/cpu/ops/channel_sums.hpp"
#include "runtime/backend.hpp"

namespace darkling::cpu {

/// Batch norm and the activation after it, in training. Only the input is kept: the backward pass recomputes the rest.
class TrainingNorm {
 public:
  struct Parameters {
    BatchNorm op;
    const float* scale;
    const float* shift;
    float* mean;
    float* variance;
    float* scale_gradients;
    float* shift_gradients;
  };

  TrainingNorm(const Kernels& kernels, const Parameters& parameters, Activation activation, Index pixels, int channels);

  ScratchSize scratch() const { return totals_.scratch(); }

  /// Before forward(): takes the statistics from this micro-batch, and moves the stored ones towards them.
  void measure(Workspace& workspace, const View& in, const MicroBatch& micro_batch);
  /// Or else takes the stored statistics.
  void use_stored_statistics();

  void forward(Workspace& workspace, const View& in, const View& out) const;
  /// `in_gradient` may be absent.
  void backward(Workspace& workspace, const MicroBatch& micro_batch, const View& in, const View& gradient,
                bool accumulate, const View& in_gradient);

 private:
  void set_statistics(int channel, double mean, double variance);
  ChannelMap map() const { return {mean_.data(), gain_.data(), parameters_.shift, activation_}; }

  Parameters parameters_;
  Activation activation_;
  int channels_;
  ChannelTotals totals_;
  FloatBuffer mean_;
  FloatBuffer gain_;
  std::vector<double> inverse_deviation_;
  std::vector<double> pairs_;  // Two means for each channel, which ranks may pool.
  // What reaches each input through the statistics: constant + linear·(x − mean).
  FloatBuffer constant_term_;
  FloatBuffer linear_term_;
};

}  // namespace darkling::cpu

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

  TrainingNorm(const Parameters& parameters, Activation activation, int channels, bool frozen)
      : parameters_(parameters), activation_(activation), channels_(channels), frozen_(frozen) {}

  /// Unless it is frozen, it takes the statistics from this micro-batch, and moves the stored ones towards them.
  void forward(Workspace& workspace, const MicroBatch& micro_batch, const View& in, const View& out);
  /// `in_gradient` may be absent.
  void backward(Workspace& workspace, const MicroBatch& micro_batch, const View& in, const View& gradient,
                bool accumulate, const View& in_gradient);

 private:
  /// A mean and a variance for each channel.
  std::vector<double> measure(Workspace& workspace, const MicroBatch& micro_batch, const View& in);
  ChannelMap map() const { return {mean_.data(), gain_.data(), parameters_.shift, activation_}; }

  Parameters parameters_;
  Activation activation_;
  int channels_;
  bool frozen_;
  FloatBuffer mean_{channels_};
  FloatBuffer gain_{channels_};
  std::vector<double> inverse_deviation_ = std::vector<double>(channels_);
  // What reaches each input through the statistics: constant + linear·(x − mean).
  FloatBuffer constant_term_{channels_};
  FloatBuffer linear_term_{channels_};
};

}  // namespace darkling::cpu

#include "devices/cpu/ops/batch_norm.hpp"

namespace darkling::cpu {

TrainingNorm::TrainingNorm(const Kernels& kernels, const Parameters& parameters, Activation activation, Index pixels,
                           int channels)
    : parameters_(parameters),
      activation_(activation),
      channels_(channels),
      totals_(kernels, pixels, channels),
      mean_(channels),
      gain_(channels),
      inverse_deviation_(channels),
      pairs_(2 * channels),
      constant_term_(channels),
      linear_term_(channels) {}

void TrainingNorm::set_statistics(int channel, double mean, double variance) {
  inverse_deviation_[channel] = parameters_.op.inverse_deviation(variance);
  mean_.data()[channel] = static_cast<float>(mean);
  gain_.data()[channel] = static_cast<float>(parameters_.scale[channel] * inverse_deviation_[channel]);
}

void TrainingNorm::measure(Workspace& workspace, const View& in, const MicroBatch& micro_batch) {
  // The shifted-data method: summing distances from a typical value keeps a large mean from swamping a small variance.
  std::copy_n(in.at(0, in.height / 2, in.width / 2), channels_, mean_.data());
  totals_.compute(workspace, [&](Extent extent, Index first, ChannelSums sums) {
    workspace.kernels().sum_moments(extent, mean_.data(), in.pixels(first), sums);
  });
  const auto count = static_cast<double>(in.pixel_count());
  for (int c = 0; c < channels_; ++c) {
    const double offset = totals_.first[c] / count;
    pairs_[2 * c] = mean_.data()[c] + offset;
    pairs_[2 * c + 1] = std::max(totals_.second[c] / count - square(offset), 0.0);
  }
  micro_batch.all_reduce_moments(pairs_);
  for (int c = 0; c < channels_; ++c) {
    set_statistics(c, pairs_[2 * c], pairs_[2 * c + 1]);
    BatchNorm::update_running(parameters_.mean[c], parameters_.variance[c], pairs_[2 * c], pairs_[2 * c + 1],
                              micro_batch.whole_count(in.pixel_count()), micro_batch.momentum);
  }
}

void TrainingNorm::use_stored_statistics() {
  for (int c = 0; c < channels_; ++c) set_statistics(c, parameters_.mean[c], parameters_.variance[c]);
}

void TrainingNorm::forward(Workspace& workspace, const View& in, const View& out) const {
  for_each_run(workspace, in, {out}, [&](Extent extent, Index first) {
    workspace.kernels().map(extent, map(), in.pixels(first), out.pixels(first));
  });
}

void TrainingNorm::backward(Workspace& workspace, const MicroBatch& micro_batch, const View& in, const View& gradient,
                            bool accumulate, const View& in_gradient) {
  totals_.compute(workspace, [&](Extent extent, Index first, ChannelSums sums) {
    workspace.kernels().sum_gradients(extent, map(), in.pixels(first), gradient.pixels(first), sums);
  });
  const auto count = static_cast<double>(in.pixel_count());
  for (int c = 0; c < channels_; ++c) {
    const double scale_gradient = totals_.second[c] * inverse_deviation_[c];
    parameters_.shift_gradients[c] += static_cast<float>(totals_.first[c]);
    parameters_.scale_gradients[c] += static_cast<float>(scale_gradient);
    pairs_[2 * c] = totals_.first[c] / count;
    pairs_[2 * c + 1] = scale_gradient / count;
  }
  micro_batch.all_reduce_means(pairs_);
  for (int c = 0; c < channels_; ++c) {
    // What each value does to the others through the mean, and through the variance.
    constant_term_.data()[c] = static_cast<float>(-gain_.data()[c] * pairs_[2 * c]);
    linear_term_.data()[c] = static_cast<float>(-gain_.data()[c] * pairs_[2 * c + 1] * inverse_deviation_[c]);
  }
  if (!in_gradient) return;
  for_each_run(workspace, in, {gradient, in_gradient}, [&](Extent extent, Index first) {
    const Pixels out = in_gradient.pixels(first);
    workspace.kernels().map_backward(extent, map(), {constant_term_.data(), linear_term_.data()}, in.pixels(first),
                                     gradient.pixels(first), accumulate ? out : Pixels{}, out);
  });
}

}  // namespace darkling::cpu

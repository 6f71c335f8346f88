#include "devices/cpu/ops/batch_norm.hpp"

namespace darkling::cpu {

std::vector<double> TrainingNorm::measure(Workspace& workspace, const MicroBatch& micro_batch, const View& in) {
  // The shifted-data method: summing distances from a typical value keeps a large mean from swamping a small variance.
  std::copy_n(in.at(0, in.height / 2, in.width / 2), channels_, mean_.data());
  const ChannelTotals totals = sum_channels(workspace, in, [&](Extent extent, Index first, ChannelSums sums) {
    workspace.kernels().sum_moments(extent, mean_.data(), in.pixels(first), sums);
  });
  const auto count = static_cast<double>(in.pixel_count());
  std::vector<double> pairs(2 * channels_);
  for (int c = 0; c < channels_; ++c) {
    const double offset = totals.first[c] / count;
    pairs[2 * c] = mean_.data()[c] + offset;
    pairs[2 * c + 1] = std::max(totals.second[c] / count - square(offset), 0.0);
  }
  micro_batch.all_reduce_moments(pairs);
  for (int c = 0; c < channels_; ++c) {
    BatchNorm::update_running(parameters_.mean[c], parameters_.variance[c], pairs[2 * c], pairs[2 * c + 1],
                              micro_batch.whole_count(in.pixel_count()), micro_batch.momentum);
  }
  return pairs;
}

void TrainingNorm::forward(Workspace& workspace, const MicroBatch& micro_batch, const View& in, const View& out) {
  const std::vector<double> moments = frozen_ ? std::vector<double>() : measure(workspace, micro_batch, in);
  for (int c = 0; c < channels_; ++c) {
    inverse_deviation_[c] = parameters_.op.inverse_deviation(frozen_ ? parameters_.variance[c] : moments[2 * c + 1]);
    mean_.data()[c] = frozen_ ? parameters_.mean[c] : static_cast<float>(moments[2 * c]);
    gain_.data()[c] = static_cast<float>(parameters_.scale[c] * inverse_deviation_[c]);
  }
  for_each_run(workspace, in, {out}, [&](Extent extent, Index first) {
    workspace.kernels().map(extent, map(), in.pixels(first), out.pixels(first));
  });
}

void TrainingNorm::backward(Workspace& workspace, const MicroBatch& micro_batch, const View& in, const View& gradient,
                            bool accumulate, const View& in_gradient) {
  // Both passes need the activation's derivative. A dear one is computed once, and waits in the result's place.
  const View kept = accumulate || fused_slope(activation_) ? View{} : in_gradient;
  const ChannelTotals totals = sum_channels(workspace, in, [&](Extent extent, Index first, ChannelSums sums) {
    workspace.kernels().sum_gradients(extent, map(), in.pixels(first), gradient.pixels(first), sums,
                                      kept ? kept.pixels(first) : Pixels{});
  });
  const auto count = static_cast<double>(in.pixel_count());
  std::vector<double> means(2 * channels_);  // Two for each channel, which ranks may pool.
  for (int c = 0; c < channels_; ++c) {
    const double scale_gradient = totals.second[c] * inverse_deviation_[c];
    parameters_.shift_gradients[c] += static_cast<float>(totals.first[c]);
    parameters_.scale_gradients[c] += static_cast<float>(scale_gradient);
    means[2 * c] = totals.first[c] / count;
    means[2 * c + 1] = scale_gradient / count;
  }
  frozen_ ? means.assign(means.size(), 0) : micro_batch.all_reduce_means(means);
  for (int c = 0; c < channels_; ++c) {
    // What each value does to the others through the mean, and through the variance.
    constant_term_.data()[c] = static_cast<float>(-gain_.data()[c] * means[2 * c]);
    linear_term_.data()[c] = static_cast<float>(-gain_.data()[c] * means[2 * c + 1] * inverse_deviation_[c]);
  }
  if (!in_gradient) return;
  ChannelMap rest = map();
  if (kept) rest.activation = Activation::linear;
  for_each_run(workspace, in, {gradient, in_gradient}, [&](Extent extent, Index first) {
    const Pixels out = in_gradient.pixels(first);
    workspace.kernels().map_backward(extent, rest, {constant_term_.data(), linear_term_.data()}, in.pixels(first),
                                     kept ? out : gradient.pixels(first), accumulate ? out : Pixels{}, out);
  });
}

}  // namespace darkling::cpu

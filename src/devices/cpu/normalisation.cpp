#include "devices/cpu/normalisation.hpp"

namespace darkling::cpu {

Normalisation::Normalisation(const Kernels& kernels, const Parameters& parameters, Activation activation, Index pixels,
                             int channels)
    : parameters_(parameters),
      activation_(activation),
      channels_(channels),
      totals_(kernels, pixels, channels),
      mean_(channels),
      gain_(channels),
      inverse_deviation_(channels),
      constant_pull_(channels),
      linear_pull_(channels) {}

void Normalisation::set_statistics(int channel, double mean, double variance) {
  inverse_deviation_[channel] = BatchNorm::inverse_deviation(variance);
  mean_.data()[channel] = static_cast<float>(mean);
  gain_.data()[channel] = static_cast<float>(parameters_.scale[channel] * inverse_deviation_[channel]);
}

void Normalisation::measure(Workspace& workspace, const View& in, float rolling_share) {
  // Summing distances from a typical value keeps a large mean from swamping a small variance.
  std::copy_n(in.at(0, in.height / 2, in.width / 2), channels_, mean_.data());
  totals_.compute(workspace, [&](Extent extent, Index first, ChannelSums sums) {
    workspace.kernels().sum_moments(extent, mean_.data(), in.pixels(first), sums);
  });
  const auto count = static_cast<double>(in.pixel_count());
  for (int c = 0; c < channels_; ++c) {
    const double offset = totals_.first[c] / count;
    const double mean = mean_.data()[c] + offset;
    const double variance = std::max(totals_.second[c] / count - square(offset), 0.0);
    set_statistics(c, mean, variance);
    BatchNorm::roll(parameters_.mean[c], parameters_.variance[c], mean, variance, in.pixel_count(), rolling_share);
  }
}

void Normalisation::use_stored_statistics() {
  for (int c = 0; c < channels_; ++c) set_statistics(c, parameters_.mean[c], parameters_.variance[c]);
}

void Normalisation::forward(Workspace& workspace, const View& in, const View& out) const {
  for_each_run(workspace, in, {out}, [&](Extent extent, Index first) {
    workspace.kernels().map(extent, map(), in.pixels(first), out.pixels(first));
  });
}

void Normalisation::backward(Workspace& workspace, const View& in, const View& delta, bool accumulate,
                             const View& in_delta) {
  totals_.compute(workspace, [&](Extent extent, Index first, ChannelSums sums) {
    workspace.kernels().sum_deltas(extent, map(), in.pixels(first), delta.pixels(first), sums);
  });
  const auto count = static_cast<double>(in.pixel_count());
  for (int c = 0; c < channels_; ++c) {
    const double scale_delta = totals_.second[c] * inverse_deviation_[c];
    parameters_.shift_deltas[c] += static_cast<float>(totals_.first[c]);
    parameters_.scale_deltas[c] += static_cast<float>(scale_delta);
    // What each value does to the others through the mean, and through the variance.
    constant_pull_.data()[c] = static_cast<float>(-gain_.data()[c] * totals_.first[c] / count);
    linear_pull_.data()[c] = static_cast<float>(-gain_.data()[c] * scale_delta * inverse_deviation_[c] / count);
  }
  if (!in_delta) return;
  for_each_run(workspace, in, {delta, in_delta}, [&](Extent extent, Index first) {
    const Pixels out = in_delta.pixels(first);
    workspace.kernels().map_backward(extent, map(), {constant_pull_.data(), linear_pull_.data()}, in.pixels(first),
                                     delta.pixels(first), accumulate ? out : Pixels{}, out);
  });
}

}  // namespace darkling::cpu

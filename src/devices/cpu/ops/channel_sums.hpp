// Parallel reductions over the pixels of each channel.
#pragma once

#include <vector>

#include "devices/cpu/ops/elementwise.hpp"

namespace darkling::cpu {

/// Two sums per channel over a whole tensor. Each task sums its pixels in float, and the tasks are added in order, in
/// double.
class ChannelTotals {
 public:
  ChannelTotals(const Kernels& kernels, Index pixels, int channels)
      : first(channels),
        second(channels),
        pixels_(pixels),
        channels_(channels),
        stride_(round_up<Index>(kernels.padded(channels), kLine)),
        tasks_(std::min(pixel_tasks(pixels, channels), divide_up(pixels, kLeastPixels))) {}

  ScratchSize scratch() const { return {.shared = 2 * stride_ * tasks_}; }

  /// add(extent, first pixel, sums) adds some pixels to the sums.
  template <class Add>
  void compute(Workspace& workspace, const Add& add) {
    const auto sums_of = [&](Index task) {
      return ChannelSums{workspace.shared() + 2 * task * stride_, workspace.shared() + (2 * task + 1) * stride_};
    };
    workspace.run(tasks_, [&](Index task, Scratch) {
      const Range pixels = Range{0, pixels_}.part(task, tasks_);
      std::fill_n(sums_of(task).first, 2 * stride_, 0.0f);
      add(Extent{pixels.size(), channels_}, pixels.begin, sums_of(task));
    });
    std::ranges::fill(first, 0);
    std::ranges::fill(second, 0);
    for (Index task = 0; task < tasks_; ++task) {
      const ChannelSums sums = sums_of(task);
      for (int c = 0; c < channels_; ++c) {
        first[c] += sums.first[c];
        second[c] += sums.second[c];
      }
    }
  }

  std::vector<double> first;
  std::vector<double> second;

 private:
  // Adding up the tasks is serial, so each must stand for a good many pixels.
  static constexpr Index kLeastPixels = 48;

  Index pixels_;
  int channels_;
  Index stride_;
  Index tasks_;
};

}  // namespace darkling::cpu

// Parallel reductions over the pixels of each channel.
#pragma once

#include <vector>

#include "devices/cpu/ops/elementwise.hpp"

namespace darkling::cpu {

struct ChannelTotals {
  std::vector<double> first;
  std::vector<double> second;
};

inline Index summing_tasks(const View& tensor) {
  // Adding up the tasks is serial, so each must stand for a good many pixels.
  constexpr Index kLeastPixels = 48;
  return std::min(pixel_tasks(tensor.pixel_count(), tensor.channels), divide_up(tensor.pixel_count(), kLeastPixels));
}

inline ScratchSize summing_scratch(const View& tensor) {
  return {.shared = 2 * round_up<Index>(tensor.channels, kLine) * summing_tasks(tensor), .zeros = tensor.channels};
}

/// Two sums per channel over a whole tensor: add(extent, first pixel, sums) adds some pixels to them. Each task sums
/// its pixels in float, and the tasks are added in order, in double.
ChannelTotals sum_channels(Workspace& workspace, const View& tensor, const auto& add) {
  const Index tasks = summing_tasks(tensor);
  const Pixels rows = {workspace.shared(), round_up<Index>(tensor.channels, kLine)};
  workspace.run(tasks, [&](Index task, Scratch) {
    const Range pixels = Range{0, tensor.pixel_count()}.part(task, tasks);
    std::fill_n(rows[2 * task], 2 * rows.stride, 0.0f);
    add(Extent{pixels.size(), tensor.channels}, pixels.begin, ChannelSums{rows[2 * task], rows[2 * task + 1]});
  });
  ChannelTotals totals = {std::vector<double>(tensor.channels), std::vector<double>(tensor.channels)};
  for (Index row = 0; row < 2 * tasks; ++row) {
    std::vector<double>& sums = row % 2 == 0 ? totals.first : totals.second;
    std::transform(sums.begin(), sums.end(), rows[row], sums.begin(), std::plus());
  }
  return totals;
}

}  // namespace darkling::cpu

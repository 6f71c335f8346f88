// A split-K reduction whose result does not depend on the count of threads.
#pragma once

#include "devices/cpu/conv/convolution.hpp"

namespace darkling::cpu {

/// Enough splits to make kReductionTasks with `other_tasks` in each, within a bound on the copies' memory.
inline Index choose_splits(Index most, Index other_tasks, Index size) {
  constexpr Index kCopiedFloats = 1 << 18;
  return std::max<Index>(1, std::min({most, divide_up(kReductionTasks, other_tasks), 1 + kCopiedFloats / size}));
}

/// Adds one split of the terms to one part of the sums.
struct SplitTask {
  Index split;
  Index part;
  Scratch scratch;
  float* sums;
};

/// Calls add(workspace, task, in, gradient) for each split and part of `size` sums. The first split adds to the
/// gradients themselves, the others to copies in shared scratch, which are then added in a fixed order.
FilterGradientMethod in_splits(std::string name, ScratchSize scratch, Index size, Index splits, Index parts,
                               const auto& add) {
  constexpr Index kFloatsPerTask = 2048;
  const Index pieces = splits > 1 ? divide_up(size, kFloatsPerTask) : 0;
  scratch.shared = (splits - 1) * round_up(size, kLine);
  const auto run = [=](Workspace& workspace, const View& in, const View& gradient, float* total) {
    const Pixels copies = {workspace.shared(), round_up(size, kLine)};
    workspace.run(splits - 1, [&](Index copy, Scratch) { std::fill_n(copies[copy], size, 0.0f); });
    workspace.run(splits * parts, [&](Index task, Scratch own) {
      const Index split = task / parts;
      add(workspace, SplitTask{split, task % parts, own, split == 0 ? total : copies[split - 1]}, in, gradient);
    });
    workspace.run(pieces, [&](Index piece, Scratch) {
      const Range range = Range{0, size}.part(piece, pieces, kLine);
      const Pixels sums = {total + range.begin};
      for (Index copy = 0; copy < splits - 1; ++copy)
        workspace.kernels().axpby({1, static_cast<int>(range.size())}, 1, sums, 1, {copies[copy] + range.begin}, sums);
    });
  };
  return {std::move(name), scratch, run};
}

}  // namespace darkling::cpu

// A split-K reduction whose result does not depend on the count of threads.
#pragma once

#include "devices/cpu/workspace.hpp"

namespace darkling::cpu {

/// Lets several tasks add to one array in a fixed order. The first split adds to the array itself, the others to copies
/// in shared scratch, which finish() then adds in.
class PartialSums {
 public:
  PartialSums(Workspace& workspace, Index splits, std::span<float> total)
      : workspace_(workspace), splits_(splits), total_(total) {
    workspace.run(splits - 1, [&](Index copy, Scratch) { std::fill_n(split(copy + 1), total_.size(), 0.0f); });
  }

  static Index shared_floats(Index splits, Index size) { return (splits - 1) * round_up(size, kLine); }

  /// Enough splits to make kReductionTasks with `other_tasks` in each, within a bound on the copies' memory.
  static Index choose_splits(Index most, Index other_tasks, Index size) {
    constexpr Index kCopiedFloats = 1 << 18;
    return std::max<Index>(1, std::min({most, divide_up(kReductionTasks, other_tasks), 1 + kCopiedFloats / size}));
  }

  float* split(Index index) const {
    return index == 0 ? total_.data() : workspace_.shared() + shared_floats(index, std::ssize(total_));
  }

  void finish() const {
    if (splits_ == 1) return;
    constexpr Index kFloatsPerTask = 2048;
    const Index pieces = divide_up(std::ssize(total_), kFloatsPerTask);
    workspace_.run(pieces, [&](Index piece, Scratch) {
      const Range range = Range{0, std::ssize(total_)}.part(piece, pieces, kLine);
      const Pixels total = {total_.data() + range.begin};
      for (Index index = 1; index < splits_; ++index) {
        workspace_.kernels().axpby({1, static_cast<int>(range.size())}, 1, total, 1, {split(index) + range.begin},
                                   total);
      }
    });
  }

 private:
  Workspace& workspace_;
  Index splits_;
  std::span<float> total_;
};

}  // namespace darkling::cpu

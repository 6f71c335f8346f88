#pragma once

#include "devices/cpu/workspace.hpp"

namespace darkling::cpu {

/// Lets several tasks add to one array in a fixed order. The first share adds to the array itself, the others to copies
/// in shared scratch, which finish() then adds in.
class PartialSums {
 public:
  PartialSums(Workspace& workspace, Index shares, std::span<float> total)
      : workspace_(workspace), shares_(shares), total_(total) {
    workspace.run(shares - 1, [&](Index copy, Scratch) { std::fill_n(share(copy + 1), total_.size(), 0.0f); });
  }

  static Index shared_floats(Index shares, Index size) { return (shares - 1) * round_up(size, 16); }

  /// Enough shares to give `other_tasks` some company, within a bound on the copies' memory.
  static Index choose_shares(Index most, Index other_tasks, Index size) {
    constexpr Index kCopiedFloats = 1 << 18;
    return std::max<Index>(1, std::min({most, divide_up(kReductionTasks, other_tasks), 1 + kCopiedFloats / size}));
  }

  float* share(Index index) const {
    return index == 0 ? total_.data() : workspace_.shared() + shared_floats(index, std::ssize(total_));
  }

  void finish() const {
    if (shares_ == 1) return;
    const Index pieces = divide_up(std::ssize(total_), 2048);
    workspace_.run(pieces, [&](Index piece, Scratch) {
      const Range range = Range{0, std::ssize(total_)}.part(piece, pieces, 16);
      const Pixels total = {total_.data() + range.begin};
      for (Index index = 1; index < shares_; ++index) {
        workspace_.kernels().blend({1, static_cast<int>(range.size())}, 1, total, 1, {share(index) + range.begin},
                                   total);
      }
    });
  }

 private:
  Workspace& workspace_;
  Index shares_;
  std::span<float> total_;
};

}  // namespace darkling::cpu

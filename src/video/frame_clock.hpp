// The time of each frame, from stamps that may restart or jump where recordings were joined.
#pragma once

#include <algorithm>
#include <optional>

namespace darkling {

/// All times are in seconds.
class FrameClock {
 public:
  /// Formats that can be joined end to end may jump ahead. In others, a gap is a pause in the recording.
  FrameClock(double frames_per_second, bool may_jump_ahead)
      : period_(1 / frames_per_second), may_jump_ahead_(may_jump_ahead) {}

  /// Gives the next frame's time since the first.
  double advance(std::optional<double> stamp) {
    const double expected = last_ ? *last_ + period_ : 0;
    if (stamp && (!origin_ || is_join(*stamp - *origin_ - now()))) origin_ = *stamp - expected;
    last_ = stamp ? *stamp - *origin_ : expected;
    return *last_;
  }

  double now() const { return last_.value_or(0); }

 private:
  bool is_join(double gap) const {
    constexpr double kLongestGap = 10;  // In seconds and in frames. The first is also FFmpeg's own.
    return gap <= 0 || (may_jump_ahead_ && gap > kLongestGap * std::max(period_, 1.0));
  }

  double period_;
  bool may_jump_ahead_;
  std::optional<double> origin_;  // The stamp that stands for the time 0.
  std::optional<double> last_;
};

}  // namespace darkling

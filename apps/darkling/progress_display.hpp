#pragma once

#include <chrono>
#include <optional>

#include "commands.hpp"

namespace darkling::cli {

/// A bar that is redrawn on a terminal, or a plain line now and then in a log.
class ProgressDisplay {
 public:
  ProgressDisplay();
  ~ProgressDisplay();
  ProgressDisplay(const ProgressDisplay&) = delete;
  ProgressDisplay& operator=(const ProgressDisplay&) = delete;

  void show(const Progress& progress);
  /// Prints a line without tearing the bar.
  void note(const std::string& text);

 private:
  using Clock = std::chrono::steady_clock;

  void erase_bar();
  std::string time_left(const Progress& progress, Clock::time_point now) const;

  bool on_terminal_;
  bool bar_shown_ = false;
  std::optional<std::int64_t> first_step_;
  Clock::time_point started_;
  Clock::time_point last_shown_;
};

}  // namespace darkling::cli

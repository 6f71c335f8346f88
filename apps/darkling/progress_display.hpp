// Progress on standard error.
#pragma once

#include <chrono>
#include <functional>
#include <optional>
#include <string>

#include "darkling/error.hpp"

namespace darkling::cli {

/// A bar that is redrawn on a terminal, or a plain line now and then in a log.
class ProgressDisplay {
 public:
  explicit ProgressDisplay(bool quiet);
  ~ProgressDisplay() { erase(); }
  ProgressDisplay(const ProgressDisplay&) = delete;
  ProgressDisplay& operator=(const ProgressDisplay&) = delete;

  /// `total` is 0 if there is no end in sight. The time left is added to `status`.
  void show(std::int64_t done, std::int64_t total, const std::string& status);
  std::function<bool(std::int64_t bytes, std::int64_t total)> for_download();
  MessageHandler for_messages();
  /// Prints a line without tearing the bar.
  void note(const std::string& text);
  /// Makes way for other output.
  void erase();

 private:
  using Clock = std::chrono::steady_clock;

  std::string time_left(std::int64_t done, std::int64_t total) const;

  bool quiet_;
  bool on_terminal_;
  bool bar_shown_ = false;
  std::optional<std::int64_t> first_done_;
  Clock::time_point started_;
  Clock::time_point last_shown_;
};

}  // namespace darkling::cli

#include "progress_display.hpp"

#include <sys/ioctl.h>
#include <unistd.h>

#include <algorithm>
#include <cstdio>

#include "scores.hpp"

namespace darkling::cli {
namespace {

using namespace std::chrono_literals;

void write_raw(const std::string& text) { static_cast<void>(std::fputs(text.c_str(), stderr)); }

int terminal_width() {
  winsize size{};
  return ioctl(STDERR_FILENO, TIOCGWINSZ, &size) == 0 && size.ws_col > 0 ? size.ws_col : 80;
}

}  // namespace

ProgressDisplay::ProgressDisplay() : on_terminal_(isatty(STDERR_FILENO) != 0) {}
ProgressDisplay::~ProgressDisplay() { erase_bar(); }

void ProgressDisplay::erase_bar() {
  if (bar_shown_) write_raw("\r\x1b[K");
  bar_shown_ = false;
}

void ProgressDisplay::note(const std::string& text) {
  erase_bar();
  print_note(text);
}

std::string ProgressDisplay::time_left(const Progress& progress, Clock::time_point now) const {
  if (progress.step == first_step_) return "";
  const double each =
      std::chrono::duration<double>(now - started_).count() / static_cast<double>(progress.step - *first_step_);
  const auto seconds = static_cast<std::int64_t>(each * static_cast<double>(progress.last_step - progress.step));
  if (seconds >= 3600) return fmt::format("  {} h {} min left", seconds / 3600, seconds / 60 % 60);
  return fmt::format("  {}:{:02} left", seconds / 60, seconds % 60);
}

void ProgressDisplay::show(const Progress& progress) {
  const Clock::time_point now = Clock::now();
  if (!first_step_) {
    first_step_ = progress.step;
    started_ = now;
  }
  const std::string status = fmt::format("step {}/{}  loss {:.4g}  rate {:.2g}{}", progress.step, progress.last_step,
                                         progress.loss, progress.learning_rate, time_left(progress, now));
  if (progress.validation) {
    note(fmt::format("step {}/{}  loss {:.4g}  validation: {}", progress.step, progress.last_step, progress.loss,
                     summarise(*progress.validation)));
  } else if (progress.step != first_step_ && now - last_shown_ < (on_terminal_ ? 100ms : 10'000ms)) {
    return;
  } else if (!on_terminal_) {
    note(status);
  }
  last_shown_ = now;
  if (!on_terminal_) return;

  constexpr int kStatusWidth = 62;
  const int width = terminal_width() - 1;
  const int cells = std::clamp(width - kStatusWidth, 0, 40);
  std::string bar;
  for (int cell = 0; cell < cells; ++cell) bar += cell * progress.last_step < cells * progress.step ? "█" : "░";
  write_raw(fmt::format("\r{}{}\x1b[K", bar, (" " + status).substr(0, width - cells)));
  bar_shown_ = true;
}

}  // namespace darkling::cli

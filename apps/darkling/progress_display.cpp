#include "progress_display.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "platform/process.hpp"
#include "printing.hpp"

namespace darkling::cli {
namespace {

using namespace std::chrono_literals;

constexpr auto kBarInterval = 100ms;
constexpr auto kLogInterval = 10s;
constexpr int kUsualWidth = 80;
constexpr int kStatusWidth = 62;
constexpr int kLongestBar = 40;

void write_raw(const std::string& text) { static_cast<void>(std::fputs(text.c_str(), stderr)); }

int terminal_width() {
  const int columns = terminal_columns();
  return columns > 0 ? columns : kUsualWidth;
}

}  // namespace

ProgressDisplay::ProgressDisplay(bool quiet) : quiet_(quiet), on_terminal_(is_terminal(stderr)) {}

void ProgressDisplay::erase() {
  if (bar_shown_) write_raw("\r\x1b[K");
  bar_shown_ = false;
}

void ProgressDisplay::note(const std::string& text) {
  erase();
  if (!quiet_) print_note(text);
}

std::string ProgressDisplay::time_left(std::int64_t done, std::int64_t total) const {
  const std::int64_t timed = done - first_done_.value_or(done);
  if (timed <= 0 || total < done) return "";
  const double each = std::chrono::duration<double>(Clock::now() - started_).count() / static_cast<double>(timed);
  const auto seconds = static_cast<std::int64_t>(each * static_cast<double>(total - done));
  if (seconds >= 3600) return fmt::format("  {} h {} min left", seconds / 3600, seconds / 60 % 60);
  return fmt::format("  {}:{:02} left", seconds / 60, seconds % 60);
}

void ProgressDisplay::show(std::int64_t done, std::int64_t total, const std::string& status) {
  const Clock::time_point now = Clock::now();
  if (!first_done_) {
    first_done_ = done;
    started_ = now;
  } else if (on_terminal_ ? bar_shown_ && now - last_shown_ < kBarInterval : now - last_shown_ < kLogInterval) {
    return;
  }
  last_shown_ = now;
  if (quiet_ || !on_terminal_) return note(status + time_left(done, total));

  const int width = terminal_width() - 1;
  const int cells = total > 0 ? std::clamp(width - kStatusWidth, 0, kLongestBar) : 0;
  std::string bar;
  for (int cell = 0; cell < cells; ++cell) bar += cell * total < cells * done ? "█" : "░";
  write_raw(fmt::format("\r{}{}\x1b[K", bar, (" " + status + time_left(done, total)).substr(0, width - cells)));
  bar_shown_ = true;
}

std::function<bool(std::int64_t, std::int64_t)> ProgressDisplay::for_download() {
  return [this](std::int64_t bytes, std::int64_t total) {
    show(bytes, total,
         fmt::format("{:.1f} of {:.1f} MB", static_cast<double>(bytes) / 1e6, static_cast<double>(total) / 1e6));
    return true;
  };
}

MessageHandler ProgressDisplay::for_messages() {
  return [this](const Message& message) { note(as_text(message)); };
}

}  // namespace darkling::cli

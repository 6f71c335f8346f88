// A device's warnings about the slower paths that it has had to take.
#pragma once

#include <algorithm>
#include <mutex>
#include <string>
#include <utility>
#include <vector>

#include "base/error.hpp"

namespace darkling {

/// What has failed on a device, and what runs in its place. Each is told once. Threads may share it.
class Fallbacks {
 public:
  void add(std::string text) {
    const std::lock_guard lock(mutex_);
    if (std::ranges::count(all_, text) == 0) all_.push_back(std::move(text));
  }

  void tell_new(const MessageHandler& warn) {
    for (const std::string& text : warn ? take_new() : std::vector<std::string>()) log_warning(warn, "{}", text);
  }

 private:
  std::vector<std::string> take_new() {
    const std::lock_guard lock(mutex_);
    return {all_.begin() + std::exchange(told_, std::ssize(all_)), all_.end()};
  }

  std::mutex mutex_;
  std::vector<std::string> all_;
  std::ptrdiff_t told_ = 0;
};

}  // namespace darkling

#pragma once

#include <string>
#include <vector>

#include "base/error.hpp"

namespace darkling {

/// Counts the cases of one kind of trouble, so that it takes one warning.
struct Tally {
  std::int64_t count = 0;
  std::string first;

  void add(std::string_view example) {
    if (count++ == 0) first = example;
  }
};

/// Collects what is wrong with the user's files, so that it can all be reported at once.
struct Findings {
  std::vector<std::string> faults;
  std::vector<std::string> warnings;

  /// Runs `work`, and records the Error that it may throw. Returns whether it went well.
  template <class Work>
  bool attempt(const Work& work) {
    try {
      work();
      return true;
    } catch (const Error& error) {
      faults.emplace_back(error.what());
      return false;
    }
  }

  MessageHandler warner() {
    return [this](const std::string& warning) { warnings.push_back(warning); };
  }

  void warn(const Tally& tally, std::string_view trouble) {
    if (tally.count > 0)
      log_warning(warner(), "{}: {}{}", tally.first, trouble,
                  tally.count > 1 ? fmt::format(" ({} such cases)", tally.count) : "");
  }

  /// Passes the warnings on, and throws the faults as one Error. Long lists are cut short.
  void raise(const MessageHandler& warn);
};

}  // namespace darkling

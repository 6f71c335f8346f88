// Faults and warnings about a data set, gathered so that they can be reported together.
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

/// A fault stops a training, and a warning does not.
struct Findings {
  std::vector<std::string> faults;
  std::vector<std::string> warnings;
  std::vector<std::string> omissions = {};  // Those of the warnings that say that a part of the set is left out.

  /// Runs `work`, and records the Error that it may throw. Returns whether it went well.
  bool attempt(const auto& work) {
    try {
      work();
      return true;
    } catch (const Error& error) {
      faults.emplace_back(error.what());
      return false;
    }
  }

  template <class... Args>
  void fault(fmt::format_string<Args...> message, Args&&... args) {
    faults.push_back(fmt::format(message, std::forward<Args>(args)...));
  }

  MessageHandler warner() {
    return [this](const std::string& warning) { warnings.push_back(warning); };
  }

  template <class... Args>
  void warn(fmt::format_string<Args...> message, Args&&... args) {
    warnings.push_back(fmt::format(message, std::forward<Args>(args)...));
  }

  void warn(const Tally& tally, std::string_view trouble) {
    if (tally.count > 0)
      warn("{}: {}{}", tally.first, trouble, tally.count > 1 ? fmt::format(" ({} such cases)", tally.count) : "");
  }

  void omit(std::string_view what, std::string_view reason) { omit(Tally{1, std::string(what)}, reason); }

  void omit(const Tally& tally, std::string_view reason) {
    warn(tally, reason);
    if (tally.count > 0) omissions.push_back(warnings.back());
  }

  /// Passes the warnings on, and throws the faults as one Error. Long lists are cut short.
  void raise(const MessageHandler& warn);
};

}  // namespace darkling

#pragma once

#include <string>
#include <vector>

#include "base/error.hpp"

namespace darkling {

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

  /// Passes the warnings on, and throws the faults as one Error. Long lists are cut short.
  void raise(const MessageHandler& warn);
};

}  // namespace darkling

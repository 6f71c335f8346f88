// Runs the darkling program.
#pragma once

#include "support/support.hpp"

namespace darkling::test {

inline constexpr int kKilled = -9;

struct Outcome {
  int status;  // Negative for the signal that killed it.
  std::string out;
  std::string errors;
};

/// The darkling program, running in a folder. On Linux, `prelude` is shell text to run first, such as a ulimit.
class Process {
 public:
  Process(const Folder& folder, const std::string& arguments, const std::string& prelude = "");

  /// As Ctrl-C does.
  void interrupt() const;
  void kill() const;
  /// Returns once standard error holds this text, or the program has ended.
  void await_message(std::string_view text) const;
  Outcome wait() const;

 private:
  Folder streams_;
  int id_ = 0;
  Descriptor handle_;
};

inline Outcome darkling(const Folder& folder, const std::string& arguments, const std::string& prelude = "") {
  return Process(folder, arguments, prelude).wait();
}

}  // namespace darkling::test

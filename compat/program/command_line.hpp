// Darknet's syntax: known flags may stand anywhere after the command, and the rest is positional.
#pragma once

#include <darkling/darkling.hpp>
#include <map>

namespace darkling::compat {

/// Ends the program with status 2.
class UsageError : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

class CommandLine {
 public:
  explicit CommandLine(std::vector<std::string> words);

  /// The next positional word. `what` names it if it is missing.
  std::string take(std::string_view what);
  /// Empty if there is none.
  std::string take_optional();
  int take_integer(std::string_view what, std::optional<int> otherwise = {});

  bool has(const std::string& flag) const { return flags_.contains(flag); }
  std::string text(const std::string& flag, const std::string& otherwise = "") const;
  float real(const std::string& flag, float otherwise) const;
  int integer(const std::string& flag, int otherwise) const;

  LoadOptions load_options() const;

 private:
  std::vector<std::string> positional_;
  std::size_t taken_ = 0;
  std::map<std::string, std::string> flags_;
};

int parse_integer(const std::string& text, std::string_view what);

}  // namespace darkling::compat

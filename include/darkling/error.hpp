// How the library reports: errors that it throws, and messages to a handler.
#pragma once

#include <functional>
#include <stdexcept>
#include <string>

#include "darkling/export.hpp"

namespace darkling {

/// A fault in the input or the machine. The text says where, what was found and what would be right.
class DARKLING_API Error : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

/// Something that the user should know, although the work goes on.
struct Message {
  enum class Level { info, warning };

  Level level = Level::info;
  std::string text;

  /// So that a handler may take the text alone.
  operator const std::string&() const { return text; }
};

/// Receives messages, one at a time. The library never prints.
using MessageHandler = std::function<void(const Message&)>;

}  // namespace darkling

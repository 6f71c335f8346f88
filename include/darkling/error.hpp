#pragma once

#include <functional>
#include <stdexcept>
#include <string>

namespace darkling {

/// A fault in the input or the machine. The text says where, what was found and what would be right.
class Error : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

/// Receives warnings and notes, one at a time. The library never prints.
using MessageHandler = std::function<void(const std::string&)>;

}  // namespace darkling

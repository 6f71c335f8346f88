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

/// Receives warnings and notes, one at a time. The library never prints.
using MessageHandler = std::function<void(const std::string&)>;

}  // namespace darkling

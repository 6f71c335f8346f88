// Tells the user which precision a device takes.
#pragma once

#include "darkling/error.hpp"
#include "runtime/backend.hpp"

namespace darkling {

/// Says so if a device takes another precision than the one that was named.
void warn_of_precision(const Backend& backend, Precision wanted, const MessageHandler& warn);

}  // namespace darkling

// Opens the reference device.
#pragma once

#include "runtime/backend.hpp"

namespace darkling::reference {

/// The oracle: one thread, no plan, no fusion, and a tensor of its own for every node.
std::unique_ptr<Backend> make_backend();

}  // namespace darkling::reference

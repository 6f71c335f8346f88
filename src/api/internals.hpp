// What the public classes keep from their users.
#pragma once

#include <optional>

#include "darkling/device.hpp"
#include "plan/backend.hpp"

namespace darkling {

Backend& backend_of(const Device& device);

inline Device or_default(const std::optional<Device>& device) { return device ? *device : Device(); }

}  // namespace darkling

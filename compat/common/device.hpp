// The device that Darknet's GPU index stands for.
#pragma once

#include <cstdlib>
#include <darkling/device.hpp>

namespace darkling::compat {

/// DARKLING_DEVICE if that is set. Else Darknet's GPU index, which is negative for the CPU and means nothing without a
/// GPU.
inline Device device_for(int gpu_index) {
  // NOLINTNEXTLINE(concurrency-mt-unsafe): nothing here sets any.
  if (const char* name = std::getenv("DARKLING_DEVICE"); name != nullptr && *name != '\0') return Device(name);
  Device chosen(gpu_index < 0 ? "cpu" : "auto");
  const std::size_t colon = chosen.name().find(':');
  return gpu_index <= 0 || colon == std::string::npos
             ? chosen
             : Device(chosen.name().substr(0, colon + 1) + std::to_string(gpu_index));
}

}  // namespace darkling::compat

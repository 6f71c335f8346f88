// Lists and opens GPUs.
#pragma once

#include "devices/gpu/driver.hpp"

namespace darkling::gpu {

/// `threads` do the host's share of the work.
std::unique_ptr<Backend> make_backend(std::unique_ptr<Driver> driver, int threads,
                                      Precision precision = Precision::fp32);

// Listing and opening throw an Error that says why, if the driver is unavailable. An index must be one of those listed.
namespace opencl {
std::vector<Properties> list_devices();
std::unique_ptr<Driver> open(int index);
}  // namespace opencl

namespace cuda {
std::vector<Properties> list_devices();
/// The path of each, or why it is missing.
std::vector<std::string> list_libraries(int index);
std::unique_ptr<Driver> open(int index);
}  // namespace cuda

}  // namespace darkling::gpu

// Takes the driver's place in a build without the CUDA toolkit.
#include "base/error.hpp"
#include "devices/gpu/gpu.hpp"

namespace darkling::gpu::cuda {

std::vector<Properties> list_devices() {
  fail("this Darkling was built without the CUDA toolkit; install version 12 or later, and build again");
}

std::vector<std::string> list_libraries(int /*index*/) { return {}; }

std::unique_ptr<Driver> open(int /*index*/) {
  list_devices();
  return nullptr;
}

}  // namespace darkling::gpu::cuda

// Takes the driver's place in a build without OpenCL's or CLBlast's headers.
#include "base/error.hpp"
#include "devices/gpu/gpu.hpp"

namespace darkling::gpu::opencl {

std::vector<Properties> list_devices() {
  fail(
      "this Darkling was built without the headers of OpenCL and CLBlast; install opencl-c-headers and libclblast-dev, "
      "and build again");
}

std::unique_ptr<Driver> open(int /*index*/) {
  list_devices();
  return nullptr;
}

}  // namespace darkling::gpu::opencl

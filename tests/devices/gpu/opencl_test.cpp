// What only the OpenCL driver does.
#include "devices/gpu/opencl/api.hpp"
#include "support/support.hpp"

namespace darkling::test {
namespace {

TEST(OpenCl, ABuildFailureShowsItsLog) {
  const gpu::opencl::Api api;
  cl_device_id device = api.devices().front();
  const auto context =
      gpu::opencl::create(api.clCreateContext, api.clReleaseContext, nullptr, 1, &device, nullptr, nullptr);
  EXPECT_THAT(error_of([&] { api.build(context.get(), device, "kernel void broken() { undeclared_word = 1; }"); }),
              Mentions("CL_BUILD_PROGRAM_FAILURE", "undeclared_word"));
}

}  // namespace

}  // namespace darkling::test

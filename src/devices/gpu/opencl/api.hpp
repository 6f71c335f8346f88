// The OpenCL loader and CLBlast, as far as they are used.
#pragma once

#define CL_TARGET_OPENCL_VERSION 120
#include <CL/cl.h>
#include <clblast_c.h>

#include <vector>

#include "devices/gpu/driver.hpp"
#include "platform/shared_library.hpp"

namespace darkling::gpu::opencl {

/// Throws unless the status is success. CLBlast's statuses include OpenCL's.
void check(const char* call, int status);

void call(const auto& function, auto... args) { check(function.name, function(args...)); }

/// For the functions that return an object, and their status through their last argument.
template <class Function, class Object, class... Args>
std::shared_ptr<Object> create(const Imported<Function>& function, const Imported<cl_int(Object*)>& release,
                               Args&&... args) {
  cl_int status = CL_SUCCESS;
  Object* object = function(std::forward<Args>(args)..., &status);
  check(function.name, status);
  return {object, release.function};
}

struct Api {
  SharedLibrary loader{library_file("OpenCL", 1), "install " + where_to_get(Dependency::opencl)};
  DARKLING_IMPORT(loader, clGetPlatformIDs);
  DARKLING_IMPORT(loader, clGetDeviceIDs);
  DARKLING_IMPORT(loader, clGetDeviceInfo);
  DARKLING_IMPORT(loader, clCreateContext);
  DARKLING_IMPORT(loader, clReleaseContext);
  DARKLING_IMPORT(loader, clCreateCommandQueue);
  DARKLING_IMPORT(loader, clReleaseCommandQueue);
  DARKLING_IMPORT(loader, clCreateBuffer);
  DARKLING_IMPORT(loader, clReleaseMemObject);
  DARKLING_IMPORT(loader, clCreateProgramWithSource);
  DARKLING_IMPORT(loader, clCreateProgramWithBinary);
  DARKLING_IMPORT(loader, clBuildProgram);
  DARKLING_IMPORT(loader, clGetProgramInfo);
  DARKLING_IMPORT(loader, clGetProgramBuildInfo);
  DARKLING_IMPORT(loader, clReleaseProgram);
  DARKLING_IMPORT(loader, clCreateKernel);
  DARKLING_IMPORT(loader, clCreateKernelsInProgram);
  DARKLING_IMPORT(loader, clGetKernelWorkGroupInfo);
  DARKLING_IMPORT(loader, clSetKernelArg);
  DARKLING_IMPORT(loader, clReleaseKernel);
  DARKLING_IMPORT(loader, clEnqueueNDRangeKernel);
  DARKLING_IMPORT(loader, clEnqueueWriteBuffer);
  DARKLING_IMPORT(loader, clEnqueueReadBuffer);
  DARKLING_IMPORT(loader, clEnqueueFillBuffer);
  DARKLING_IMPORT(loader, clEnqueueMarkerWithWaitList);
  DARKLING_IMPORT(loader, clWaitForEvents);
  DARKLING_IMPORT(loader, clReleaseEvent);
  DARKLING_IMPORT(loader, clFlush);
  DARKLING_IMPORT(loader, clFinish);

  /// Of all platforms, GPUs first.
  std::vector<cl_device_id> devices() const;
  Properties describe(cl_device_id device, int index) const;
  std::string text_of(cl_device_id device, cl_device_info field) const;

  /// From the cache on disk if it is there. A failure shows the compiler's log.
  std::shared_ptr<_cl_program> build(cl_context context, cl_device_id device, const std::string& source) const;
};

struct Clblast {
  SharedLibrary library{library_file("clblast", 1), "install " + where_to_get(Dependency::clblast)};
  DARKLING_IMPORT(library, CLBlastSGemmTempBufferSize);
  DARKLING_IMPORT(library, CLBlastSgemmWithTempBuffer);
  DARKLING_IMPORT(library, CLBlastSgemmStridedBatched);
  DARKLING_IMPORT(library, CLBlastClearCache);
};

}  // namespace darkling::gpu::opencl

// The CUDA driver, and one device's context and stream.
#pragma once

#include <cuda.h>

#include "base/error.hpp"
#include "devices/gpu/cuda/toolkit.hpp"
#include "devices/gpu/driver.hpp"
#include "platform/shared_library.hpp"

namespace darkling::gpu::cuda {

struct Api {
  SharedLibrary driver{library_file("cuda", 1), "install NVIDIA's driver"};
  DARKLING_IMPORT(driver, cuInit);
  DARKLING_IMPORT(driver, cuGetErrorName);
  DARKLING_IMPORT(driver, cuDriverGetVersion);
  DARKLING_IMPORT(driver, cuDeviceGetCount);
  DARKLING_IMPORT(driver, cuDeviceGet);
  DARKLING_IMPORT(driver, cuDeviceGetName);
  DARKLING_IMPORT(driver, cuDeviceGetUuid);
  DARKLING_IMPORT(driver, cuDeviceGetAttribute);
  DARKLING_IMPORT(driver, cuDeviceTotalMem);
  DARKLING_IMPORT(driver, cuDevicePrimaryCtxRetain);
  DARKLING_IMPORT(driver, cuDevicePrimaryCtxRelease);
  DARKLING_IMPORT(driver, cuCtxPushCurrent);
  DARKLING_IMPORT(driver, cuCtxPopCurrent);
  DARKLING_IMPORT(driver, cuStreamCreate);
  DARKLING_IMPORT(driver, cuStreamDestroy);
  DARKLING_IMPORT(driver, cuStreamSynchronize);
  DARKLING_IMPORT(driver, cuStreamQuery);
  DARKLING_IMPORT(driver, cuStreamWaitEvent);
  DARKLING_IMPORT(driver, cuStreamBeginCapture);
  DARKLING_IMPORT(driver, cuStreamEndCapture);
  DARKLING_IMPORT(driver, cuEventCreate);
  DARKLING_IMPORT(driver, cuEventRecord);
  DARKLING_IMPORT(driver, cuEventSynchronize);
  DARKLING_IMPORT(driver, cuEventDestroy);
  DARKLING_IMPORT(driver, cuGraphInstantiateWithFlags);
  DARKLING_IMPORT(driver, cuGraphLaunch);
  DARKLING_IMPORT(driver, cuGraphDestroy);
  DARKLING_IMPORT(driver, cuGraphExecDestroy);
  DARKLING_IMPORT(driver, cuMemGetInfo);
  DARKLING_IMPORT(driver, cuMemAlloc);
  DARKLING_IMPORT(driver, cuMemFree);
  DARKLING_IMPORT(driver, cuMemAllocHost);
  DARKLING_IMPORT(driver, cuMemFreeHost);
  DARKLING_IMPORT(driver, cuMemsetD32Async);
  DARKLING_IMPORT(driver, cuMemcpyHtoDAsync);
  DARKLING_IMPORT(driver, cuMemcpyDtoHAsync);
  DARKLING_IMPORT(driver, cuModuleLoadData);
  DARKLING_IMPORT(driver, cuModuleUnload);
  DARKLING_IMPORT(driver, cuModuleGetFunction);
  DARKLING_IMPORT(driver, cuLaunchKernel);

  int version = 0;  // Of the driver: 12040 for one that supports CUDA 12.4.

  Api();

  void check(const char* call, CUresult status) const;

  void call(const auto& function, auto... args) const { check(function.name, function(args...)); }

  CUdevice device(int index) const;
  int attribute(CUdevice device, CUdevice_attribute which) const;
  /// 86 for sm_86.
  int architecture(CUdevice device) const;
  /// The major version of CUDA that the card, the driver and this code can all use.
  int newest_toolkit(CUdevice device) const;
  Properties describe(int index) const;
};

/// A device's primary context, which cuBLAS and the others expect. What it owns must not outlive it.
class Context {
 public:
  explicit Context(int index);
  ~Context() { api.cuDevicePrimaryCtxRelease(device); }
  Context(const Context&) = delete;
  Context& operator=(const Context&) = delete;

  /// These leave the thread's own context as they found it.
  void enter() const { api.call(api.cuCtxPushCurrent, handle_); }
  void leave() const noexcept {
    CUcontext popped = nullptr;
    api.cuCtxPopCurrent(&popped);
  }

  /// Releases the object within this context, on whichever thread lets go of it last.
  template <class Object>
  std::shared_ptr<Object> own(Object* object, auto release) const {
    return {object, [this, release](Object* released) {
              if (api.cuCtxPushCurrent(handle_) != CUDA_SUCCESS) return;
              release(released);
              leave();
            }};
  }

  /// It does not wait for the default stream, so it is clear of any other CUDA code in the process.
  std::shared_ptr<CUstream_st> make_stream() const;

  const Api api;
  const CUdevice device;

 private:
  CUcontext handle_ = nullptr;
};

struct CudaMemory final : Memory {
  std::shared_ptr<float> floats;  // In the device's address space.
};

inline float* pointer_to(Address address) {
  return static_cast<const CudaMemory&>(*address.block->memory).floats.get() + address.offset;
}

}  // namespace darkling::gpu::cuda

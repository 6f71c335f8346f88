#include "devices/gpu/cuda/context.hpp"

namespace darkling::gpu::cuda {

Api::Api() {
  const CUresult status = cuInit(0);
  if (status == CUDA_ERROR_NO_DEVICE) fail("NVIDIA's driver finds no GPU");
  check(cuInit.name, status);
  call(cuDriverGetVersion, &version);
  if (version / 1000 < kOldestCuda)
    fail("NVIDIA's driver supports CUDA {}, but {} or later is needed; update the driver", version / 1000, kOldestCuda);
}

void Api::check(const char* call, CUresult status) const {
  if (status == CUDA_SUCCESS) return;
  const char* name = nullptr;
  cuGetErrorName(status, &name);
  fail("CUDA: {} failed with {}", call, name != nullptr ? name : std::to_string(status));
}

CUdevice Api::device(int index) const {
  CUdevice found = 0;
  call(cuDeviceGet, &found, index);
  return found;
}

int Api::attribute(CUdevice device, CUdevice_attribute which) const {
  int value = 0;
  call(cuDeviceGetAttribute, &value, which, device);
  return value;
}

int Api::architecture(CUdevice device) const {
  return 10 * attribute(device, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR) +
         attribute(device, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR);
}

int Api::newest_toolkit(CUdevice device) const {
  return architecture(device) < kTuring ? kOldestCuda : std::min(version / 1000, kNewestCuda);
}

Properties Api::describe(int index) const {
  constexpr int kGroup = 256;
  const CUdevice found = device(index);
  std::array<char, 256> model{};
  call(cuDeviceGetName, model.data(), static_cast<int>(model.size()), found);
  std::size_t bytes = 0;
  call(cuDeviceTotalMem, &bytes, found);
  return {{.name = fmt::format("cuda:{}", index),
           .description = fmt::format("{}, sm_{}", model.data(), architecture(found)),
           .memory_bytes = static_cast<Index>(bytes),
           .largest_allocation_bytes = static_cast<Index>(bytes),
           .clock_mhz = attribute(found, CU_DEVICE_ATTRIBUTE_CLOCK_RATE) / 1000,
           .compute_units = attribute(found, CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT),
           .largest_work_group = attribute(found, CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_BLOCK)},
          true,
          kGroup};
}

Context::Context(int index) : device(api.device(index)) { api.call(api.cuDevicePrimaryCtxRetain, &handle_, device); }

std::shared_ptr<CUstream_st> Context::make_stream() const {
  CUstream stream = nullptr;
  api.call(api.cuStreamCreate, &stream, CU_STREAM_NON_BLOCKING);
  return own(stream, api.cuStreamDestroy);
}

}  // namespace darkling::gpu::cuda

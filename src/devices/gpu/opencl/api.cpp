#include "devices/gpu/opencl/api.hpp"

#include <bit>

#include "base/error.hpp"
#include "base/text.hpp"
#include "platform/cached_file.hpp"

namespace darkling::gpu::opencl {
namespace {

std::string status_name(int status) {
  using Named = std::pair<int, const char*>;
  static constexpr auto kNames = std::to_array<Named>({
#include "opencl_statuses.inc"
  });
  const auto* found = std::ranges::find(kNames, status, &Named::first);
  return found != kNames.end() ? found->second : fmt::format("status {}", status);
}

template <class T>
T field_of(const Api& api, cl_device_id device, cl_device_info field) {
  T value{};
  call(api.clGetDeviceInfo, device, field, sizeof(T), &value, nullptr);
  return value;
}

/// For the queries whose last three arguments are the room, the text and its size.
std::string query_text(const auto& query, auto... first) {
  std::size_t size = 0;
  call(query, first..., 0, nullptr, &size);
  std::string text(size, '\0');
  call(query, first..., size, text.data(), nullptr);
  return std::string(trim(text.substr(0, text.find('\0'))));
}

}  // namespace

void check(const char* call, int status) {
  if (status != CL_SUCCESS) fail("OpenCL: {} failed with {}", call, status_name(status));
}

std::vector<cl_device_id> Api::devices() const {
  constexpr cl_int kNoPlatform = -1001;
  constexpr cl_uint kMost = 64;
  std::array<cl_platform_id, kMost> platforms{};
  cl_uint platform_count = 0;
  if (const cl_int status = clGetPlatformIDs(kMost, platforms.data(), &platform_count); status != kNoPlatform)
    check(clGetPlatformIDs.name, status);

  std::vector<cl_device_id> all;
  for (cl_platform_id platform : std::span(platforms).first(std::min(platform_count, kMost))) {
    std::array<cl_device_id, kMost> found{};
    cl_uint count = 0;
    // A platform whose hardware is missing or broken must not hide the others.
    if (clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, kMost, found.data(), &count) == CL_SUCCESS)
      all.insert(all.end(), found.begin(), found.begin() + std::min(count, kMost));
  }
  if (all.empty()) fail("no OpenCL device was found; install your GPU's OpenCL driver");
  std::stable_partition(all.begin(), all.end(), [&](cl_device_id device) {
    return (field_of<cl_device_type>(*this, device, CL_DEVICE_TYPE) & CL_DEVICE_TYPE_GPU) != 0;
  });
  return all;
}

std::string Api::text_of(cl_device_id device, cl_device_info field) const {
  return query_text(clGetDeviceInfo, device, field);
}

Properties Api::describe(cl_device_id device, int index) const {
  // CLBlast counts floats in 32 bits.
  constexpr cl_ulong kLargestBuffer = ((cl_ulong{1} << 31) - 1) * sizeof(float);
  constexpr std::size_t kUsualGroup = 256;
  const bool is_processor = (field_of<cl_device_type>(*this, device, CL_DEVICE_TYPE) & CL_DEVICE_TYPE_CPU) != 0;
  const auto largest_group = field_of<std::size_t>(*this, device, CL_DEVICE_MAX_WORK_GROUP_SIZE);
  return {{.name = fmt::format("opencl:{}", index),
           .description = text_of(device, CL_DEVICE_NAME) + (is_processor ? " (a processor)" : ""),
           .memory_bytes = static_cast<Index>(field_of<cl_ulong>(*this, device, CL_DEVICE_GLOBAL_MEM_SIZE)),
           .largest_allocation_bytes = static_cast<Index>(
               std::min(kLargestBuffer, field_of<cl_ulong>(*this, device, CL_DEVICE_MAX_MEM_ALLOC_SIZE))),
           .clock_mhz = static_cast<int>(field_of<cl_uint>(*this, device, CL_DEVICE_MAX_CLOCK_FREQUENCY)),
           .compute_units = static_cast<int>(field_of<cl_uint>(*this, device, CL_DEVICE_MAX_COMPUTE_UNITS)),
           .largest_work_group = static_cast<int>(largest_group)},
          !is_processor && field_of<cl_bool>(*this, device, CL_DEVICE_HOST_UNIFIED_MEMORY) == CL_FALSE,
          static_cast<int>(std::bit_floor(std::min(largest_group, kUsualGroup)))};
}

std::shared_ptr<_cl_program> Api::build(cl_context context, cl_device_id device, const std::string& source) const {
  constexpr const char* kOptions = "-cl-std=CL1.2";
  const CachedFile cached("kernels", source + text_of(device, CL_DEVICE_NAME) + text_of(device, CL_DEVICE_VERSION) +
                                         text_of(device, CL_DRIVER_VERSION));
  if (const std::optional<std::string> binary = cached.load()) {
    const std::size_t size = binary->size();
    const auto* bytes = reinterpret_cast<const unsigned char*>(binary->data());
    try {
      auto program = create(clCreateProgramWithBinary, clReleaseProgram, context, 1, &device, &size, &bytes, nullptr);
      call(clBuildProgram, program.get(), 1, &device, kOptions, nullptr, nullptr);
      return program;
    } catch (const Error&) {
      // The source is still there.
    }
  }

  const char* text = source.c_str();
  auto program = create(clCreateProgramWithSource, clReleaseProgram, context, 1, &text, nullptr);
  if (const cl_int status = clBuildProgram(program.get(), 1, &device, kOptions, nullptr, nullptr);
      status != CL_SUCCESS) {
    const std::string log =
        query_text(clGetProgramBuildInfo, program.get(), device, cl_program_build_info{CL_PROGRAM_BUILD_LOG});
    fail("OpenCL: the kernels do not compile for {} ({}):{}", text_of(device, CL_DEVICE_NAME), status_name(status),
         indented(log));
  }
  std::size_t size = 0;
  call(clGetProgramInfo, program.get(), CL_PROGRAM_BINARY_SIZES, sizeof(size), &size, nullptr);
  std::string binary(size, '\0');
  char* room = binary.data();
  call(clGetProgramInfo, program.get(), CL_PROGRAM_BINARIES, sizeof(room), &room, nullptr);
  if (size > 0) cached.save(binary);
  return program;
}

}  // namespace darkling::gpu::opencl

// Opening and listing devices by name.
#include "api/internals.hpp"
#include "base/error.hpp"
#include "base/text.hpp"
#include "devices/cpu/cpu.hpp"
#include "devices/gpu/gpu.hpp"
#include "devices/reference/reference.hpp"
#include "platform/machine.hpp"
#include "selftest/first_use.hpp"

namespace darkling {
namespace {

constexpr std::array<std::string_view, 2> kGpuKinds = {"cuda", "opencl"};

std::vector<gpu::Properties> list_gpus(std::string_view kind) {
  return kind == "cuda" ? gpu::cuda::list_devices() : gpu::opencl::list_devices();
}

std::unique_ptr<Backend> open_gpu(std::string_view name, int threads, Precision precision) {
  const std::string_view kind = name.substr(0, name.find(':'));
  const std::optional<Index> index = kind == name ? 0 : parse_integer(name.substr(kind.size() + 1));
  if (!index)
    fail("there is no device {}; expected one number after {}:, as only training can use several", excerpt(name), kind);
  try {
    if (const Index count = std::ssize(list_gpus(kind)); *index < 0 || *index >= count)
      fail("the {} devices are numbered 0 to {}", kind, count - 1);
    const auto number = static_cast<int>(*index);
    std::unique_ptr<gpu::Driver> driver = kind == "cuda" ? gpu::cuda::open(number) : gpu::opencl::open(number);
    const gpu::Properties& properties = driver->properties();
    std::unique_ptr<Backend> backend = gpu::make_backend(std::move(driver), threads, precision);
    testcases::require_proven(*backend, fmt::format("{} {} {} {}", version(), properties.info.name,
                                                    properties.info.description, properties.software));
    return backend;
  } catch (const Error& error) {
    fail("cannot use {}: {}", name, error.what());
  }
}

std::unique_ptr<Backend> open_backend(std::string_view name, int threads, Precision precision) {
  const std::string_view kind = name.substr(0, name.find(':'));
  if (name == "auto") {
    std::string failure;
    std::unique_ptr<Backend> backend;
    for (const std::string_view gpu_kind : kGpuKinds) {
      if (backend) break;
      try {
        // This throws if there is such a GPU, but its driver cannot be used.
        if (gpu_kind == "cuda" && has_nvidia_gpu()) list_gpus(gpu_kind);
        const std::vector<std::string> gpus = gpus_worth_choosing(gpu_kind);
        if (!gpus.empty()) backend = open_backend(gpus.front(), threads, precision);
      } catch (const Error& error) {
        if (failure.empty()) failure = error.what();
      }
    }
    if (!backend && !failure.empty() && (precision == Precision::fp16 || precision == Precision::tf32))
      fail("{} needs a GPU, but {}", precision_name(precision), failure);
    if (!backend) backend = open_backend("cpu", threads, precision);
    if (!failure.empty())
      backend->fallbacks().add(fmt::format("{} runs in place of a GPU that failed: {}", backend->name(), failure));
    return backend;
  }
  if (precision == Precision::tf32 && kind != "cuda")
    fail("tf32 needs a CUDA device; for {}, give fp32, bf16 or auto", excerpt(name));
  if (precision == Precision::fp16 && std::ranges::count(kGpuKinds, kind) == 0)
    fail("fp16 needs a CUDA or OpenCL device; for {}, give fp32, bf16 or auto", excerpt(name));
  if (name == "cpu") return cpu::make_backend(threads, precision);
  if (name == "reference") return reference::make_backend();
  if (std::ranges::count(kGpuKinds, kind) == 0)
    fail("there is no device {}; there are: auto, cpu, reference, opencl[:N], cuda[:N]", excerpt(name));
  return open_gpu(name, threads, precision);
}

int checked_threads(int threads) {
  constexpr int kMostThreads = 1024;
  if (threads < 0 || threads > kMostThreads)
    fail("{} threads were asked for; give 1 to {}, or 0 for one a core", threads, kMostThreads);
  return threads > 0 ? threads : usable_cores();
}

}  // namespace

std::vector<std::string> gpus_worth_choosing(std::string_view kind) {
  std::vector<std::string> names;
  try {
    for (const gpu::Properties& gpu : may_have_gpu() ? list_gpus(kind) : std::vector<gpu::Properties>()) {
      if (gpu.has_own_memory) names.push_back(gpu.info.name);
    }
  } catch (const Error&) {
    // list_devices() gives the reason.
  }
  return names;
}

std::string_view version() { return DARKLING_VERSION; }

Device::Device(std::string_view name, int threads, Precision precision)
    : backend_(open_backend(name, checked_threads(threads), precision)), asked_(precision) {}

std::string Device::name() const { return backend_->name(); }
std::string Device::description() const { return backend_->description(); }
int Device::threads() const { return backend_->threads().size(); }

Precision Device::precision() const { return backend_->precision(); }
Precision precision_asked_of(const Device& device) { return device.asked_; }
Backend& backend_of(const Device& device) { return *device.backend_; }

std::vector<DeviceInfo> list_devices() {
  const Device cpu("cpu");
  std::vector<DeviceInfo> all = {
      {cpu.name(), fmt::format("{}, {} threads", cpu.description(), cpu.threads()), true, available_memory()},
      {"reference", Device("reference").description()}};
  for (const std::string_view kind : kGpuKinds) {
    try {
      for (int index = 0; const gpu::Properties& gpu : list_gpus(kind)) {
        all.push_back(gpu.info);
        if (kind == "cuda") all.back().libraries = gpu::cuda::list_libraries(index++);
      }
    } catch (const Error& error) {
      all.push_back({std::string(kind), error.what(), false});
    }
  }
  return all;
}

}  // namespace darkling

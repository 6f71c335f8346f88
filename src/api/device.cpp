#include "api/internals.hpp"
#include "base/error.hpp"
#include "base/machine.hpp"
#include "base/text.hpp"
#include "devices/cpu/cpu.hpp"
#include "devices/reference/reference.hpp"

namespace darkling {
namespace {

std::unique_ptr<Backend> open_backend(std::string_view name, int threads) {
  constexpr int kMostThreads = 1024;
  if (threads < 0 || threads > kMostThreads)
    fail("{} threads were asked for; give 1 to {}, or 0 for one a core", threads, kMostThreads);
  if (name == "auto" || name == "cpu") return cpu::make_backend(threads > 0 ? threads : usable_cores());
  if (name == "reference") return reference::make_backend();
  const bool is_gpu = name.starts_with("cuda") || name.starts_with("opencl");
  fail("{} device {}; there are: auto, cpu, reference",
       is_gpu ? "GPUs are not supported, so there is no" : "there is no", excerpt(name));
}

}  // namespace

std::string_view version() { return DARKLING_VERSION; }

Device::Device(std::string_view name, int threads) : backend_(open_backend(name, threads)) {}

std::string Device::name() const { return backend_->name(); }
std::string Device::description() const { return backend_->description(); }
int Device::threads() const { return backend_->threads().size(); }

Backend& backend_of(const Device& device) { return *device.backend_; }

std::vector<DeviceInfo> list_devices() {
  const Device cpu("cpu");
  return {{cpu.name(), fmt::format("{}, {} threads, {} of memory free", cpu.description(), cpu.threads(),
                                   describe_bytes(available_memory()))},
          {"reference", Device("reference").description()}};
}

}  // namespace darkling

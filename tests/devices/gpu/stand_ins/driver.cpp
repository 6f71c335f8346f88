// libcuda.
// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name,performance-no-int-to-ptr,concurrency-mt-unsafe)
#include <unistd.h>

#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <deque>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <utility>

#include "device.hpp"

struct CUctx_st {};
struct CUmod_st {};
/// The work that was queued before it.
struct CUevent_st {
  CUstream stream = nullptr;
  std::size_t queued = 0;
};
struct CUgraph_st {
  std::vector<stand_in::Work> work;
};
struct CUgraphExec_st : CUgraph_st {};
struct CUstream_st {
  std::deque<stand_in::Work> pending;
  std::size_t done = 0;
  std::optional<CUgraph_st> capture;

  void work_until(std::size_t count) {
    for (; done < count; ++done, pending.pop_front()) pending.front()();
  }
  void drain() { work_until(done + pending.size()); }
};

namespace stand_in {
namespace {

/// Sizes, by their starts.
using Allocations = std::map<const char*, std::size_t, std::greater<>>;

struct Device {
  std::recursive_mutex mutex;
  CUctx_st context;
  int retained = 0;
  std::set<const void*> objects;
  std::set<CUstream> streams;
  Allocations memory;
  Allocations pinned;
  bool is_idle = setting("STAND_IN_IDLE", 0) != 0;
  long calls = 0;  // That queue work.
  long tasks = 0;  // The same, with all that graphs hold.

  std::size_t free_bytes() const {
    std::size_t bytes = static_cast<std::size_t>(setting("STAND_IN_FREE_MB", 2000)) << 20;
    for (const auto& [start, size] : memory) bytes -= std::min(size, bytes);
    return bytes;
  }
};
Device device;
thread_local int contexts_pushed = 0;
thread_local bool is_capturing = false;

bool holds(const Allocations& all, const void* start, std::size_t bytes) {
  const auto* first = static_cast<const char*>(start);
  const auto found = all.lower_bound(first);
  return found != all.end() && first + bytes <= found->first + found->second;
}

void* allocate(const Call& call, Allocations& all, std::size_t bytes) {
  call.require(bytes > 0 && !is_capturing, "an allocation is not empty, and not made during a capture");
  // All bits set are NaN, so reading what was never written shows.
  void* start = std::malloc(bytes);
  if (!device.is_idle) std::memset(start, 0xff, bytes);
  all[static_cast<char*>(start)] = bytes;
  call.note_made(start);
  return start;
}

CUresult release(const Call& call, Allocations& all, void* start) {
  call.require(all.erase(static_cast<char*>(start)) == 1 && !is_capturing,
               "memory is freed once, by its start, and not during a capture");
  for (CUstream stream : device.streams)
    call.require(stream->pending.empty(), "no queued work can still use memory that is freed");
  call.note_gone(start);
  std::free(start);
  return CUDA_SUCCESS;
}

}  // namespace

int setting(const char* name, int otherwise) {
  const char* value = std::getenv(name);
  return value != nullptr ? std::stoi(value) : otherwise;
}

Call::Call(const char* name, Needs needs) : name_(name), lock_(device.mutex) {
  require(needs == Needs::nothing || (contexts_pushed > 0 && device.retained > 0), "a context is current");
}

void Call::require(bool holds, const char* rule) const {
  if (holds) return;
  static_cast<void>(std::fprintf(stderr, "%s breaks the rule that %s\n", name_, rule));
  std::abort();
}

void Call::require_on_device(const void* start, std::size_t bytes) const {
  require(bytes == 0 || holds(device.memory, start, bytes), "an operand lies within one allocation on the device");
}

void Call::queue(CUstream stream, Work work) const {
  require(device.streams.contains(stream), "work goes to a stream of ours, not to the default one");
  if (stream->capture) return stream->capture->work.push_back(std::move(work));
  ++device.calls;
  ++device.tasks;
  if (!device.is_idle) stream->pending.push_back(std::move(work));
}

bool Call::errs() const {
  const char* listed = std::getenv("STAND_IN_WRONG");
  return listed != nullptr && std::string_view(listed).find(name_) != std::string_view::npos;
}

void Call::note_made(const void* object) const { require(device.objects.insert(object).second, "each object is new"); }
void Call::note_gone(const void* object) const {
  require(device.objects.erase(object) == 1, "an object is released once");
}
void Call::require_alive(const void* object) const {
  require(device.objects.contains(object), "an object is not used after its release");
}

bool Call::is_listed_to_fail(std::string_view name) {
  const char* listed = std::getenv("STAND_IN_FAIL");
  // Headers rename some functions to a later version.
  return listed != nullptr && std::string_view(listed).find(name.substr(0, name.find("_v"))) != std::string_view::npos;
}

}  // namespace stand_in

using stand_in::Call;
using stand_in::device;

CUresult cuInit(unsigned /*flags*/) {
  return Call::is_listed_to_fail(__func__) ? CUDA_ERROR_SYSTEM_DRIVER_MISMATCH : CUDA_SUCCESS;
}

CUresult cuGetErrorName(CUresult /*status*/, const char** name) { return *name = "THE_STAND_IN_FAILED", CUDA_SUCCESS; }
CUresult cuDriverGetVersion(int* version) {
  return *version = 1000 * stand_in::setting("STAND_IN_CUDA", 13), CUDA_SUCCESS;
}

CUresult cuDeviceGetCount(int* count) { return *count = 1, CUDA_SUCCESS; }
CUresult cuDeviceGet(CUdevice* found, int index) {
  return *found = index, index == 0 ? CUDA_SUCCESS : CUDA_ERROR_INVALID_DEVICE;
}
CUresult cuDeviceGetName(char* name, int length, CUdevice /*device*/) {
  return std::strncpy(name, "A stand-in", length), CUDA_SUCCESS;
}
CUresult cuDeviceTotalMem(std::size_t* bytes, CUdevice /*device*/) {
  return *bytes = static_cast<std::size_t>(stand_in::setting("STAND_IN_TOTAL_GB", 4)) << 30, CUDA_SUCCESS;
}

CUresult cuDeviceGetUuid(CUuuid* id, CUdevice /*device*/) {
  const pid_t process = getpid();
  std::memcpy(id->bytes, &process, sizeof process);
  return CUDA_SUCCESS;
}

CUresult cuDeviceGetAttribute(int* value, CUdevice_attribute which, CUdevice /*device*/) {
  *value = which == CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR   ? stand_in::setting("STAND_IN_SM", 80) / 10
           : which == CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR ? stand_in::setting("STAND_IN_SM", 80) % 10
           : which == CU_DEVICE_ATTRIBUTE_INTEGRATED ? static_cast<int>(std::getenv("STAND_IN_SHARED") != nullptr)
                                                     : 1024;
  return CUDA_SUCCESS;
}

CUresult cuDevicePrimaryCtxRetain(CUcontext* context, CUdevice /*device*/) {
  const Call call(__func__, Call::Needs::nothing);
  ++device.retained;
  return *context = &device.context, CUDA_SUCCESS;
}

CUresult cuDevicePrimaryCtxRelease(CUdevice /*device*/) {
  const Call call(__func__, Call::Needs::nothing);
  call.require(--device.retained > 0 || (device.objects.empty() && stand_in::contexts_pushed == 0),
               "nothing outlives its context");
  if (device.is_idle && device.retained == 0)
    static_cast<void>(std::fprintf(stderr, "the stand-in had %ld calls, for %ld tasks\n", device.calls, device.tasks));
  return CUDA_SUCCESS;
}

CUresult cuCtxPushCurrent(CUcontext context) {
  Call(__func__, Call::Needs::nothing)
      .require(context == &device.context && device.retained > 0, "the context is retained");
  return ++stand_in::contexts_pushed, CUDA_SUCCESS;
}

CUresult cuCtxPopCurrent(CUcontext* /*context*/) {
  const Call call(__func__);
  return --stand_in::contexts_pushed, CUDA_SUCCESS;
}

CUresult cuStreamCreate(CUstream* stream, unsigned /*flags*/) {
  const Call call(__func__);
  return device.streams.insert(*stream = call.adopt(new CUstream_st)), CUDA_SUCCESS;
}

CUresult cuStreamDestroy(CUstream stream) {
  const Call call(__func__);
  device.streams.erase(stream);
  return call.destroy(stream), CUDA_SUCCESS;
}

CUresult cuStreamSynchronize(CUstream stream) {
  const Call call(__func__);
  call.require_alive(stream);
  call.require(!stream->capture, "a stream is not waited for during its capture");
  return stream->drain(), CUDA_SUCCESS;
}

CUresult cuStreamQuery(CUstream stream) { return cuStreamSynchronize(stream); }

CUresult cuStreamWaitEvent(CUstream stream, CUevent event, unsigned /*flags*/) {
  const Call call(__func__);
  call.require_alive(event);
  return call.queue(stream, [awaited = *event] { awaited.stream->work_until(awaited.queued); }), CUDA_SUCCESS;
}

CUresult cuEventCreate(CUevent* event, unsigned /*flags*/) {
  return *event = Call(__func__).adopt(new CUevent_st), CUDA_SUCCESS;
}

CUresult cuEventRecord(CUevent event, CUstream stream) {
  const Call call(__func__);
  call.require(!stream->capture, "an event for the host is not recorded during a capture");
  return *event = {stream, stream->done + stream->pending.size()}, CUDA_SUCCESS;
}

CUresult cuEventSynchronize(CUevent event) {
  const Call call(__func__);
  call.require_alive(event);
  return event->stream->work_until(event->queued), CUDA_SUCCESS;
}

CUresult cuEventDestroy(CUevent event) { return Call(__func__).destroy(event), CUDA_SUCCESS; }

CUresult cuStreamBeginCapture(CUstream stream, CUstreamCaptureMode /*mode*/) {
  const Call call(__func__);
  if (call.fails()) return CUDA_ERROR_NOT_SUPPORTED;
  call.require(!stream->capture, "captures do not nest");
  stream->capture.emplace();
  return stand_in::is_capturing = true, CUDA_SUCCESS;
}

CUresult cuStreamEndCapture(CUstream stream, CUgraph* graph) {
  const Call call(__func__);
  call.require(std::exchange(stand_in::is_capturing, false), "a capture ends on the thread that began it");
  const std::optional<CUgraph_st> captured = std::exchange(stream->capture, {});
  *graph = call.fails() ? nullptr : call.adopt(new CUgraph_st(*captured));
  return call.fails() ? CUDA_ERROR_STREAM_CAPTURE_INVALIDATED : CUDA_SUCCESS;
}

CUresult cuGraphInstantiateWithFlags(CUgraphExec* ready, CUgraph graph, unsigned long long /*flags*/) {
  const Call call(__func__);
  if (call.fails()) return CUDA_ERROR_OUT_OF_MEMORY;
  return *ready = call.adopt(new CUgraphExec_st{*graph}), CUDA_SUCCESS;
}

CUresult cuGraphLaunch(CUgraphExec graph, CUstream stream) {
  const Call call(__func__);
  call.require_alive(graph);
  device.tasks += std::ssize(graph->work) - 1;
  call.queue(stream, [all = device.is_idle ? CUgraph_st().work : graph->work] {
    for (const stand_in::Work& work : all) work();
  });
  return CUDA_SUCCESS;
}

CUresult cuGraphDestroy(CUgraph graph) { return Call(__func__).destroy(graph), CUDA_SUCCESS; }
CUresult cuGraphExecDestroy(CUgraphExec graph) { return Call(__func__).destroy(graph), CUDA_SUCCESS; }

CUresult cuMemGetInfo(std::size_t* free, std::size_t* total) {
  const Call call(__func__);
  return *free = device.free_bytes(), cuDeviceTotalMem(total, 0);
}

CUresult cuMemAlloc(CUdeviceptr* address, std::size_t bytes) {
  const Call call(__func__);
  if (call.fails() || (bytes > device.free_bytes() && std::getenv("STAND_IN_SHARED") == nullptr))
    return CUDA_ERROR_OUT_OF_MEMORY;
  return *address = reinterpret_cast<CUdeviceptr>(stand_in::allocate(call, device.memory, bytes)), CUDA_SUCCESS;
}

CUresult cuMemAllocHost(void** start, std::size_t bytes) {
  return *start = stand_in::allocate(Call(__func__), device.pinned, bytes), CUDA_SUCCESS;
}
CUresult cuMemFree(CUdeviceptr address) {
  return stand_in::release(Call(__func__), device.memory, reinterpret_cast<void*>(address));
}
CUresult cuMemFreeHost(void* start) { return stand_in::release(Call(__func__), device.pinned, start); }

CUresult cuMemsetD32Async(CUdeviceptr address, unsigned value, std::size_t count, CUstream stream) {
  const Call call(__func__);
  auto* words = reinterpret_cast<unsigned*>(address);
  call.require_on_device(words, count * sizeof(unsigned));
  return call.queue(stream, [=] { std::fill_n(words, count, value); }), CUDA_SUCCESS;
}

CUresult cuMemcpyHtoDAsync(CUdeviceptr address, const void* from, std::size_t bytes, CUstream stream) {
  const Call call(__func__);
  auto* to = reinterpret_cast<void*>(address);
  call.require_on_device(to, bytes);
  call.require(!stream->capture || stand_in::holds(device.pinned, from, bytes),
               "only pinned memory is copied in a graph");
  return call.queue(stream, [=] { std::memcpy(to, from, bytes); }), CUDA_SUCCESS;
}

CUresult cuMemcpyDtoHAsync(void* to, CUdeviceptr address, std::size_t bytes, CUstream stream) {
  const Call call(__func__);
  const auto* from = reinterpret_cast<const void*>(address);
  call.require_on_device(from, bytes);
  call.require(!stream->capture || stand_in::holds(device.pinned, to, bytes),
               "only pinned memory is copied in a graph");
  return call.queue(stream, [=] { std::memcpy(to, from, bytes); }), CUDA_SUCCESS;
}

CUresult cuModuleLoadData(CUmodule* module, const void* /*image*/) {
  return *module = Call(__func__).adopt(new CUmod_st), CUDA_SUCCESS;
}
CUresult cuModuleUnload(CUmodule module) { return Call(__func__).destroy(module), CUDA_SUCCESS; }

CUresult cuModuleGetFunction(CUfunction* function, CUmodule module, const char* name) {
  Call(__func__).require_alive(module);
  // So that it can also time other versions of Darkling, which have other kernels.
  static const stand_in::Binder kNothing = [](auto&&...) { return stand_in::Work(); };
  *function = reinterpret_cast<CUfunction>(
      const_cast<stand_in::Binder*>(device.is_idle ? &kNothing : stand_in::find_kernel(name)));
  return *function != nullptr ? CUDA_SUCCESS : CUDA_ERROR_NOT_FOUND;
}

CUresult cuLaunchKernel(CUfunction function, unsigned blocks, unsigned grid_y, unsigned grid_z, unsigned threads,
                        unsigned block_y, unsigned block_z, unsigned /*shared_bytes*/, CUstream stream,
                        void** arguments, void** /*extra*/) {
  const Call call(__func__);
  if (call.fails()) return CUDA_ERROR_LAUNCH_OUT_OF_RESOURCES;
  call.require(blocks > 0 && threads == stand_in::kBlockSize && grid_y * grid_z * block_y * block_z == 1,
               "a grid is not empty, and its blocks keep to the launch bounds");
  return call.queue(stream, (*reinterpret_cast<const stand_in::Binder*>(function))(call, blocks, arguments)),
         CUDA_SUCCESS;
}
// NOLINTEND(readability-inconsistent-declaration-parameter-name,performance-no-int-to-ptr,concurrency-mt-unsafe)

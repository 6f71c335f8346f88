// The Driver for CUDA.
#include <unordered_map>

#include "base/fingerprint.hpp"
#include "devices/gpu/cuda/libraries.hpp"
#include "devices/gpu/gpu.hpp"
#include "devices/gpu/kernel_source.hpp"
#include "platform/machine.hpp"

namespace darkling::gpu::cuda {
namespace {

CUdeviceptr device_pointer(const float* floats) { return reinterpret_cast<CUdeviceptr>(floats); }

class CudaDriver final : public Driver {
 public:
  explicit CudaDriver(int index) : context_(index), api_(context_.api), properties_(api_.describe(index)) {
    const Lock lock(*this);
    stream_ = context_.make_stream();
    upload_stream_ = context_.make_stream();
    const int architecture = api_.architecture(context_.device);
    const std::string binary =
        compile(kernel_source(Language::cuda, properties_.group), architecture, api_.newest_toolkit(context_.device));
    CUmodule module = nullptr;
    api_.call(api_.cuModuleLoadData, &module, binary.c_str());
    module_ = context_.own(module, api_.cuModuleUnload);
    // Tensor cores came with sm_70, and took bfloat16 and TF32 from sm_80 on.
    using enum Precision;
    properties_.precisions = architecture >= 80   ? std::vector{bf16, fp16, tf32, fp32}
                             : architecture >= 70 ? std::vector{fp16, fp32}
                                                  : std::vector{fp32, fp16};
    cublas_ = open_cublas(context_, stream_.get(), grow(*this, workspace_, kCublasWorkspaceFloats, "cuBLAS"));
    try {
      if (!environment("DARKLING_NO_CUDNN")) cudnn_ = open_cudnn(context_, stream_.get(), fallbacks());
    } catch (const Error& error) {
      fallbacks().add(fmt::format("convolutions use im2col, which is slower than cuDNN: {}", error.what()));
    }
    properties_.info.description += cudnn_ ? ", with cuDNN" : ", without cuDNN";
    properties_.software = fmt::format("{} {} {} {}", api_.version, fingerprint_of(binary),
                                       load_cublas(context_).path(), cudnn_ ? cudnn_version() : 0);
    // About a GeForce RTX 2060, or more.
    constexpr int kManyUnits = 24;
    constexpr Index kMuchMemory = Index{5} << 30;
    properties_.suits_large_models = cudnn_ && architecture >= 70 && properties_.info.compute_units >= kManyUnits &&
                                     properties_.info.memory_bytes >= kMuchMemory;
    CudaDriver::finish();
  }

  const Properties& properties() const override { return properties_; }

  Index free_bytes() override {
    // Such a GPU's own figure leaves out the file cache, which the system gives up on demand.
    if (api_.attribute(context_.device, CU_DEVICE_ATTRIBUTE_INTEGRATED) != 0) return available_memory();
    std::size_t free = 0;
    std::size_t total = 0;
    api_.call(api_.cuMemGetInfo, &free, &total);
    return static_cast<Index>(free);
  }

  std::unique_ptr<Memory> try_allocate(Index floats) override {
    CUdeviceptr address = 0;
    const CUresult status = api_.cuMemAlloc(&address, floats * sizeof(float));
    if (status == CUDA_ERROR_OUT_OF_MEMORY) return nullptr;
    api_.check(api_.cuMemAlloc.name, status);
    auto memory = std::make_unique<CudaMemory>();
    const auto release = [this](float* floats) { api_.cuMemFree(device_pointer(floats)); };
    // NOLINTNEXTLINE(performance-no-int-to-ptr): the libraries take device addresses as pointers.
    memory->floats = own_memory(reinterpret_cast<float*>(address), release);
    api_.call(api_.cuMemsetD32Async, address, 0, floats, stream_.get());
    return memory;
  }

  std::shared_ptr<float[]> allocate_pinned(Index floats) override {
    void* bytes = nullptr;
    api_.call(api_.cuMemAllocHost, &bytes, std::max<Index>(floats, 1) * sizeof(float));
    const std::shared_ptr<float> owner = own_memory(static_cast<float*>(bytes), api_.cuMemFreeHost);
    std::fill_n(owner.get(), floats, 0.0f);
    return {owner, owner.get()};
  }

  void queue_upload(Address to, std::span<const std::byte> bytes) override {
    if (!bytes.empty())
      api_.call(api_.cuMemcpyHtoDAsync, device_pointer(pointer_to(to)), bytes.data(), bytes.size(), stream_.get());
  }

  void queue_download(Address from, std::span<float> values) override {
    if (!values.empty())
      api_.call(api_.cuMemcpyDtoHAsync, values.data(), device_pointer(pointer_to(from)), values.size_bytes(),
                stream_.get());
  }

  void queue_early_upload(Address to, std::span<const std::byte> bytes) override {
    if (bytes.empty()) return;
    api_.call(api_.cuMemcpyHtoDAsync, device_pointer(pointer_to(to)), bytes.data(), bytes.size(), upload_stream_.get());
    api_.call(api_.cuStreamWaitEvent, stream_.get(), mark(upload_stream_.get()).get(), 0);
  }

  std::function<void()> fence() override {
    return [this, event = mark(stream_.get())] {
      context_.enter();
      const CUresult status = api_.cuEventSynchronize(event.get());
      context_.leave();
      api_.check(api_.cuEventSynchronize.name, status);
    };
  }

  void finish() override { api_.call(api_.cuStreamSynchronize, stream_.get()); }

  void launch(const char* name, Index groups, const Arguments& arguments) override {
    CUfunction& kernel = kernels_[name];
    if (kernel == nullptr) api_.call(api_.cuModuleGetFunction, &kernel, module_.get(), name);
    std::vector<Argument> values = arguments.list();
    std::vector<void*> places;
    for (Argument& value : values) {
      if (value.block != nullptr) {
        const CUdeviceptr base = device_pointer(pointer_to(value.block->at(0)));
        std::memcpy(value.bytes.data(), &base, sizeof(base));
      }
      places.push_back(value.bytes.data());
    }
    const CUresult status =
        api_.cuLaunchKernel(kernel, groups, 1, 1, properties_.group, 1, 1, 0, stream_.get(), places.data(), nullptr);
    if (status != CUDA_SUCCESS) api_.check(fmt::format("cuLaunchKernel of {}", name).c_str(), status);
  }

  LibraryKernel multiply(const Gemm& gemm) override {
    return {.run = [this, gemm](Address /*scratch*/) { cublas_(gemm); }};
  }

  bool can_convolve() const override { return static_cast<bool>(cudnn_); }
  std::optional<LibraryKernel> convolve(const ConvolutionTask& task) override { return cudnn_(task); }

  bool random_uniform(Address to, Index count, std::uint64_t seed) override {
    draw_with_curand(context_, stream_.get(), to, count, seed);
    return true;
  }

  bool can_record() const override { return true; }

  std::function<void()> record(std::function<void()> work) override {
    try {
      return [this, graph = capture(work)] { api_.call(api_.cuGraphLaunch, graph.get(), stream_.get()); };
    } catch (const Error& error) {
      // A fault in the work itself will show when it is run.
      fallbacks().add(
          fmt::format("kernels are launched one by one, which is slower than a CUDA graph: {}", error.what()));
      return work;
    }
  }

  std::string link_identity() override {
    try {
      open_nccl(context_, stream_.get());
    } catch (const Error& error) {
      fallbacks().add(fmt::format("gradients are summed through MPI, which is slower than NCCL: {}", error.what()));
      return {};
    }
    CUuuid id{};
    api_.call(api_.cuDeviceGetUuid, &id, context_.device);
    return {std::begin(id.bytes), std::end(id.bytes)};
  }

  std::unique_ptr<Communicator> link(const Peers& peers) override { return open_nccl(context_, stream_.get())(peers); }

 private:
  /// The lock keeps the release out of another thread's recording. Queued work may still use the memory.
  std::shared_ptr<float> own_memory(float* floats, auto release) {
    return context_.own(floats, [this, release](float* released) {
      const std::lock_guard lock(mutex());
      api_.cuStreamSynchronize(stream_.get());
      release(released);
    });
  }

  /// An event may be released before it has happened.
  std::shared_ptr<CUevent_st> mark(CUstream stream) const {
    CUevent event = nullptr;
    api_.call(api_.cuEventCreate, &event, CU_EVENT_DISABLE_TIMING);
    auto owner = context_.own(event, api_.cuEventDestroy);
    api_.call(api_.cuEventRecord, event, stream);
    return owner;
  }

  std::shared_ptr<CUgraphExec_st> capture(const std::function<void()>& work) {
    api_.call(api_.cuStreamBeginCapture, stream_.get(), CU_STREAM_CAPTURE_MODE_THREAD_LOCAL);
    std::exception_ptr failure;
    try {
      work();
    } catch (...) {
      failure = std::current_exception();
    }
    CUgraph graph = nullptr;
    const CUresult status = api_.cuStreamEndCapture(stream_.get(), &graph);
    const auto owner = graph != nullptr ? context_.own(graph, api_.cuGraphDestroy) : nullptr;
    if (failure) std::rethrow_exception(failure);
    api_.check(api_.cuStreamEndCapture.name, status);
    CUgraphExec ready = nullptr;
    api_.call(api_.cuGraphInstantiateWithFlags, &ready, graph, 0);
    return context_.own(ready, api_.cuGraphExecDestroy);
  }

  void enter() override { context_.enter(); }
  void leave() noexcept override { context_.leave(); }

  Context context_;
  const Api& api_;
  Properties properties_;
  std::shared_ptr<CUstream_st> stream_;
  std::shared_ptr<CUstream_st> upload_stream_;
  std::shared_ptr<CUmod_st> module_;
  std::unordered_map<std::string_view, CUfunction> kernels_;
  Block workspace_;
  Multiplier cublas_;
  Convolver cudnn_;
};

}  // namespace

std::vector<Properties> list_devices() {
  const Api api;
  int count = 0;
  api.call(api.cuDeviceGetCount, &count);
  std::vector<Properties> all(count);
  for (int i = 0; i < count; ++i) all[i] = api.describe(i);
  return all;
}

std::vector<std::string> list_libraries(int index) {
  const Api api;
  const int toolkit = api.newest_toolkit(api.device(index));
  std::vector<std::string> found = {path_text(api.driver.path())};
  for (const auto& [name, oldest, newest] : {std::tuple("nvrtc", kOldestCuda, toolkit),
                                             {"cublas", kOldestCuda, toolkit},
                                             {"curand", kCurandVersion, kCurandVersion},
                                             {"cudnn", kCudnnVersion, kCudnnVersion},
                                             {"nccl", kNcclVersion, kNcclVersion}}) {
    try {
      found.push_back(path_text(load_toolkit_library(name, oldest, newest).path()));
    } catch (const Error& error) {
      found.emplace_back(error.what());
    }
  }
  return found;
}

std::unique_ptr<Driver> open(int index) { return std::make_unique<CudaDriver>(index); }

}  // namespace darkling::gpu::cuda

// The Driver for OpenCL, with CLBlast for matrix products.
#include <bit>
#include <unordered_map>

#include "base/error.hpp"
#include "base/fingerprint.hpp"
#include "devices/gpu/gpu.hpp"
#include "devices/gpu/kernel_source.hpp"
#include "devices/gpu/opencl/api.hpp"

namespace darkling::gpu::opencl {
namespace {

struct ClMemory final : Memory {
  std::shared_ptr<_cl_mem> buffer;
};

cl_mem buffer_of(const Block* block) { return static_cast<const ClMemory&>(*block->memory).buffer.get(); }

CLBlastTranspose transposition(bool transposed) { return transposed ? CLBlastTransposeYes : CLBlastTransposeNo; }

class ClDriver final : public Driver {
 public:
  explicit ClDriver(int index)
      : device_(api_.devices().at(index)),
        properties_(api_.describe(device_, index)),
        context_(create(api_.clCreateContext, api_.clReleaseContext, nullptr, 1, &device_, nullptr, nullptr)),
        queue_(create(api_.clCreateCommandQueue, api_.clReleaseCommandQueue, context_.get(), device_, 0)) {
    // A kernel that needs many registers may allow smaller groups than the device does.
    for (int limit = properties_.group; !program_ || limit < properties_.group; limit = build())
      properties_.group = limit;
    properties_.software = fmt::format("{} {} {}", api_.text_of(device_, CL_DRIVER_VERSION), clblast_.library.path(),
                                       fingerprint_of(kernel_source(Language::opencl, properties_.group)));
  }

  ~ClDriver() override {
    api_.clFinish(queue_.get());
    // Its programs would keep the context alive.
    clblast_.CLBlastClearCache();
  }

  const Properties& properties() const override { return properties_; }
  // OpenCL does not tell what other programs use.
  Index free_bytes() override { return properties_.info.memory_bytes - used_bytes_; }

  std::unique_ptr<Memory> try_allocate(Index floats) override {
    const Index bytes = floats * Index{sizeof(float)};
    cl_int status = CL_SUCCESS;
    cl_mem buffer = api_.clCreateBuffer(context_.get(), CL_MEM_READ_WRITE, bytes, nullptr, &status);
    auto memory = std::make_unique<ClMemory>();
    if (status == CL_SUCCESS) {
      used_bytes_ += bytes;
      memory->buffer = {buffer, [this, bytes](cl_mem released) {
                          api_.clReleaseMemObject(released);
                          used_bytes_ -= bytes;
                        }};
      // Drivers allocate at first use, so only this shows whether there is room.
      const float zero = 0;
      status = api_.clEnqueueFillBuffer(queue_.get(), buffer, &zero, sizeof(zero), 0, bytes, 0, nullptr, nullptr);
    }
    if (status == CL_SUCCESS) status = api_.clFinish(queue_.get());
    if (status == CL_MEM_OBJECT_ALLOCATION_FAILURE || status == CL_OUT_OF_RESOURCES || status == CL_OUT_OF_HOST_MEMORY)
      return nullptr;
    check("allocating a buffer", status);
    return memory;
  }

  // OpenCL has no portable way to pin memory.
  std::shared_ptr<float[]> allocate_pinned(Index floats) override {
    return {new float[floats](), [this](const float* released) {
              api_.clFinish(queue_.get());
              delete[] released;
            }};
  }

  void queue_upload(Address to, std::span<const std::byte> bytes) override {
    if (bytes.empty()) return;
    call(api_.clEnqueueWriteBuffer, queue_.get(), buffer_of(to.block), CL_FALSE, to.offset * sizeof(float),
         bytes.size(), bytes.data(), 0, nullptr, nullptr);
  }

  void queue_download(Address from, std::span<float> values) override {
    if (values.empty()) return;
    call(api_.clEnqueueReadBuffer, queue_.get(), buffer_of(from.block), CL_FALSE, from.offset * sizeof(float),
         values.size_bytes(), values.data(), 0, nullptr, nullptr);
  }

  std::function<void()> fence() override {
    cl_event marker = nullptr;
    call(api_.clEnqueueMarkerWithWaitList, queue_.get(), 0, nullptr, &marker);
    const std::shared_ptr<_cl_event> owner(marker, api_.clReleaseEvent.function);
    call(api_.clFlush, queue_.get());
    return [this, marker, owner] { call(api_.clWaitForEvents, 1, &marker); };
  }

  void finish() override { call(api_.clFinish, queue_.get()); }

  void launch(const char* name, Index groups, const Arguments& arguments) override {
    std::shared_ptr<_cl_kernel>& kernel = kernels_[name];
    if (!kernel) kernel = create(api_.clCreateKernel, api_.clReleaseKernel, program_.get(), name);
    try {
      for (cl_uint i = 0; const Argument& argument : arguments.list()) {
        if (argument.block != nullptr) {
          cl_mem buffer = buffer_of(argument.block);
          call(api_.clSetKernelArg, kernel.get(), i++, sizeof(cl_mem), &buffer);
        } else {
          call(api_.clSetKernelArg, kernel.get(), i++, argument.size, argument.bytes.data());
        }
      }
      const std::size_t local = properties_.group;
      const std::size_t global = groups * local;
      call(api_.clEnqueueNDRangeKernel, queue_.get(), kernel.get(), 1, nullptr, &global, &local, 0, nullptr, nullptr);
    } catch (const Error& error) {
      fail("{}, for the kernel {}", error.what(), name);
    }
  }

  // CLBlast copies large matrices into padded ones. Only its single product lets us say where, and it takes no offset
  // there, so that room is a buffer of its own. It is shared by all programs, and grows only while they are planned.
  LibraryKernel multiply(const Gemm& gemm) override {
    const auto& [size, a, b, c, count, precision] = gemm;
    const auto offset_of_last = [&](const Matrices& matrices) {
      return matrices.start.offset + (gemm.count - 1) * matrices.step;
    };
    cl_command_queue queue = queue_.get();
    std::size_t bytes = 0;
    call(clblast_.CLBlastSGemmTempBufferSize, CLBlastLayoutRowMajor, transposition(size.transpose_a),
         transposition(size.transpose_b), size.m, size.n, size.k, offset_of_last(a), a.leading, offset_of_last(b),
         b.leading, offset_of_last(c), c.leading, &queue, &bytes);
    const auto floats = static_cast<Index>(divide_up(bytes, sizeof(float)));
    if (bytes == 0 && count > 1) return {.run = [this, gemm](Address /*scratch*/) { multiply_together(gemm); }};
    return {.run = [this, gemm](Address /*scratch*/) { multiply_in_turn(gemm); },
            .prepare = [this, floats] { grow(*this, padding_, floats, "CLBlast's working space"); }};
  }

 private:
  /// Returns the largest group that all kernels allow.
  int build() {
    program_ = api_.build(context_.get(), device_, kernel_source(Language::opencl, properties_.group));
    cl_uint count = 0;
    call(api_.clCreateKernelsInProgram, program_.get(), 0, nullptr, &count);
    std::vector<cl_kernel> all(count);
    call(api_.clCreateKernelsInProgram, program_.get(), count, all.data(), nullptr);
    std::size_t limit = properties_.group;
    for (cl_kernel kernel : all) {
      const std::unique_ptr<_cl_kernel, decltype(api_.clReleaseKernel.function)> owner(kernel,
                                                                                       api_.clReleaseKernel.function);
      std::size_t own = 0;
      call(api_.clGetKernelWorkGroupInfo, kernel, device_, CL_KERNEL_WORK_GROUP_SIZE, sizeof(own), &own, nullptr);
      limit = std::clamp<std::size_t>(own, 1, limit);
    }
    return static_cast<int>(std::bit_floor(limit));
  }

  void multiply_together(const Gemm& gemm) {
    const auto& [size, a, b, c, count, precision] = gemm;
    cl_command_queue queue = queue_.get();
    call(clblast_.CLBlastSgemmStridedBatched, CLBlastLayoutRowMajor, transposition(size.transpose_a),
         transposition(size.transpose_b), size.m, size.n, size.k, size.alpha, buffer_of(a.start.block), a.start.offset,
         a.leading, a.step, buffer_of(b.start.block), b.start.offset, b.leading, b.step, size.beta,
         buffer_of(c.start.block), c.start.offset, c.leading, c.step, count, &queue, nullptr);
  }

  void multiply_in_turn(const Gemm& gemm) {
    const auto& [size, a, b, c, count, precision] = gemm;
    cl_command_queue queue = queue_.get();
    for (Index i = 0; i < count; ++i) {
      call(clblast_.CLBlastSgemmWithTempBuffer, CLBlastLayoutRowMajor, transposition(size.transpose_a),
           transposition(size.transpose_b), size.m, size.n, size.k, size.alpha, buffer_of(a.start.block),
           a.start.offset + i * a.step, a.leading, buffer_of(b.start.block), b.start.offset + i * b.step, b.leading,
           size.beta, buffer_of(c.start.block), c.start.offset + i * c.step, c.leading, &queue, nullptr,
           buffer_of(&padding_));
    }
  }

  Api api_;
  Clblast clblast_;
  cl_device_id device_;
  Properties properties_;
  std::shared_ptr<_cl_context> context_;
  std::shared_ptr<_cl_command_queue> queue_;
  std::shared_ptr<_cl_program> program_;
  std::unordered_map<std::string_view, std::shared_ptr<_cl_kernel>> kernels_;
  std::atomic<Index> used_bytes_ = 0;
  Block padding_;
};

}  // namespace

std::vector<Properties> list_devices() {
  const Api api;
  std::vector<Properties> all;
  for (cl_device_id device : api.devices()) all.push_back(api.describe(device, static_cast<int>(all.size())));
  return all;
}

std::unique_ptr<Driver> open(int index) { return std::make_unique<ClDriver>(index); }

}  // namespace darkling::gpu::opencl

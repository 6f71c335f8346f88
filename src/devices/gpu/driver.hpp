// All that OpenCL and CUDA differ in. A driver has one queue, which works in order.
#pragma once

#include <algorithm>
#include <bit>
#include <functional>
#include <mutex>
#include <numeric>
#include <optional>
#include <span>
#include <string>

#include "darkling/device.hpp"
#include "devices/gpu/arguments.hpp"
#include "runtime/backend.hpp"

namespace darkling::gpu {

struct Properties {
  DeviceInfo info;
  bool has_own_memory = false;  // Neither the processor itself nor a GPU that shares its memory.
  int group = 0;                // The threads in each group of our kernels.
  std::vector<Precision> precisions = {Precision::fp32, Precision::fp16,
                                       Precision::bf16};  // The best to train in first.
  std::string software = {};  // Once it is open: the versions of all that its results depend on.
  bool suits_large_models = false;
};

/// Row-major matrices, `step` apart.
struct Matrices {
  Address start;
  Index leading = 0;
  Index step = 0;
};

struct Gemm {
  GemmSize size;
  Matrices a;
  Matrices b;
  Matrices c;
  Index count = 1;
  Precision precision = Precision::fp32;  // That the factors may be rounded to.
};

/// One of a convolution's three computations. The operand that is computed holds gradients, unless that is `out`.
struct ConvolutionTask {
  enum class Result { out, in, weights };

  Result result;
  Tensor in;
  Tensor out;
  Address weights;  // Stored as the tensors are. As a result, they are added to if they are float32.
  Window window;
  int groups;
  Precision precision = Precision::fp32;
};

/// Work for a library, prepared for its shapes.
struct LibraryKernel {
  Index scratch = 0;
  std::function<void(Address scratch)> run;
  std::function<void()> prepare = [] {};  // Allocates what the library needs beside scratch.
};

/// Of a LibraryKernel. The driver does without that library from now on, so a program that is compiled again may work.
class LibraryFailure : public Error {
 public:
  using Error::Error;
};

auto with_second_try(const auto& compile) {
  try {
    return compile();
  } catch (const LibraryFailure&) {
    return compile();
  }
}

/// Sums memory over the devices of several processes, beside the queue's other work.
class Communicator {
 public:
  virtual ~Communicator() = default;
  /// Starts once all that has been queued so far is done.
  virtual void start_sum(Address values, Index count) = 0;
  virtual void finish_sums() = 0;
};

/// Calls must be made during a Lock. Only those that say so wait for the queue.
class Driver {
 public:
  virtual ~Driver() = default;

  /// One thread's use of the device. Locks may nest.
  class Lock {
   public:
    explicit Lock(Driver& driver) : driver_(driver), lock_(driver.mutex_) { driver.enter(); }
    ~Lock() { driver_.leave(); }
    Lock(const Lock&) = delete;
    Lock& operator=(const Lock&) = delete;

   private:
    Driver& driver_;
    std::lock_guard<std::recursive_mutex> lock_;
  };

  virtual const Properties& properties() const = 0;
  Fallbacks& fallbacks() { return fallbacks_; }
  virtual Index free_bytes() = 0;
  /// Zeroed. Null if there is no room.
  virtual std::unique_ptr<Memory> try_allocate(Index floats) = 0;
  /// Zeroed memory on the host that the device can reach fastest. Releasing it waits for the queue.
  virtual std::shared_ptr<float[]> allocate_pinned(Index floats) = 0;
  /// The host's side of these must be left alone until the next finish().
  virtual void queue_upload(Address to, std::span<const std::byte> bytes) = 0;
  virtual void queue_download(Address from, std::span<float> values) = 0;

  /// May overtake the work that is queued, none of which may use this memory. Later work waits for it.
  virtual void queue_early_upload(Address to, std::span<const std::byte> bytes) { queue_upload(to, bytes); }
  /// Gives a function that waits for what has been queued so far, and no more. That needs no Lock.
  virtual std::function<void()> fence() = 0;

  /// These three wait.
  virtual void finish() = 0;
  void upload(Address to, std::span<const std::byte> bytes) {
    queue_upload(to, bytes);
    finish();
  }
  void download(Address from, std::span<float> values) {
    queue_download(from, values);
    finish();
  }

  virtual void launch(const char* kernel, Index groups, const Arguments& arguments) = 0;
  virtual LibraryKernel multiply(const Gemm& gemm) = 0;

  // The rest is for drivers that have something better than our kernels.
  virtual bool can_convolve() const { return false; }
  virtual std::optional<LibraryKernel> convolve(const ConvolutionTask& /*task*/) { return std::nullopt; }
  /// Fills with values above 0 and up to 1, and returns whether it did.
  virtual bool random_uniform(Address /*to*/, Index /*count*/, std::uint64_t /*seed*/) { return false; }
  virtual bool can_record() const { return false; }
  /// A quicker way to repeat `work`, which has run before, queues the same calls every time, and never waits.
  virtual std::function<void()> record(std::function<void()> work) { return work; }
  /// As Backend::link_identity().
  virtual std::string link_identity() { return {}; }
  virtual std::unique_ptr<Communicator> link(const Peers& /*peers*/) { return nullptr; }

 protected:
  std::recursive_mutex& mutex() { return mutex_; }

 private:
  virtual void enter() {}
  virtual void leave() noexcept {}

  std::recursive_mutex mutex_;
  Fallbacks fallbacks_;
};

/// `rows` times `threads`, with each row starting a new group.
struct Grid {
  Index rows;
  Index threads;
};

inline Grid threads(Index count) { return {1, count}; }
inline Grid groups(Index count) { return {count, 1}; }
inline Grid cells(const Tensor& tensor) { return {tensor.rows, tensor.shape.size()}; }
inline Grid pixels(const Tensor& tensor) { return {tensor.rows, tensor.shape.area()}; }

void launch(Driver& driver, const char* kernel, Grid grid, const Arguments& arguments);

/// Launches a kernel whose `parts` groups leave their partial sums in `room`, which it takes last. Waits for the total.
double reduce(Driver& driver, const char* kernel, Address room, int parts, const auto&... values) {
  launch(driver, kernel, groups(parts), Arguments(values..., room, parts));
  std::vector<float> sums(parts);
  driver.download(room, sums);
  return std::accumulate(sums.begin(), sums.end(), 0.0);
}

/// Allocates all the blocks, or says how much `what` needs.
void allocate(Driver& driver, std::span<Block* const> blocks, std::string_view what);

/// Allocates a block anew unless it holds `floats` already.
Address grow(Driver& driver, Block& block, Index floats, std::string_view what);

/// Kernels count the cells of one sample in 32 bits.
void require_addressable(Index cells);

}  // namespace darkling::gpu

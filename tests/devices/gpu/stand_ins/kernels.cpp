// Darkling's kernels in their CUDA form, compiled for the host.
#include <ucontext.h>
#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <map>
#include <tuple>
#include <utility>
#include "device.hpp"

namespace stand_in {
namespace {

/// The threads of a block take turns, from barrier to barrier.
struct Block {
  ucontext_t host;
  std::array<ucontext_t, kBlockSize> threads;
  std::array<std::array<char, 1 << 15>, kBlockSize> stacks;
  const Work* kernel;
  bool has_barriers;
  bool at_barrier;
};
Block block;
struct {
  unsigned x;
} blockIdx, threadIdx;

void wait_at_barrier() {
  block.has_barriers = block.at_barrier = true;
  swapcontext(&block.threads[threadIdx.x], &block.host);
}

/// Each thread gets the value of the one whose number differs in the bits of `reach`.
float shuffle(unsigned /*mask*/, float value, unsigned reach) {
  static std::array<std::array<float, kBlockSize>, 32> offered;
  offered[reach][threadIdx.x] = value;
  wait_at_barrier();
  return offered[reach][threadIdx.x ^ reach];
}

void start_thread() {
  ucontext_t& thread = block.threads[threadIdx.x];
  getcontext(&thread);
  thread.uc_stack = {block.stacks[threadIdx.x].data(), 0, block.stacks[threadIdx.x].size()};
  thread.uc_link = &block.host;
  makecontext(
      &thread, [] { (*block.kernel)(); }, 0);
  swapcontext(&block.host, &thread);
}

void run_blocks(unsigned count, const Work& kernel) {
  block.kernel = &kernel;
  for (blockIdx.x = 0; blockIdx.x < count; ++blockIdx.x) {
    block.has_barriers = false;
    // All threads meet the same barriers, so the first shows whether the others need stacks of their own.
    for (threadIdx.x = 0; threadIdx.x < kBlockSize; ++threadIdx.x)
      threadIdx.x == 0 || block.has_barriers ? start_thread() : kernel();
    while (std::exchange(block.at_barrier, false)) {
      for (threadIdx.x = 0; threadIdx.x < kBlockSize; ++threadIdx.x)
        swapcontext(&block.host, &block.threads[threadIdx.x]);
    }
  }
}

template <class... Parameters>
Binder binder_of(void (*kernel)(Parameters...)) {
  return [kernel](const Call& call, unsigned blocks, void** arguments) -> Work {
    const auto take = [&]<class T>(std::type_identity<T>) {
      const T value = *static_cast<const T*>(*arguments++);
      if constexpr (std::is_pointer_v<T>) call.require_on_device(value, sizeof(float));
      return value;
    };
    return [=, values = std::tuple<Parameters...>{take(std::type_identity<Parameters>())...}] {
      run_blocks(blocks, [&] { std::apply(kernel, values); });
    };
  };
}

}  // namespace

namespace source {
using std::exp, std::expm1, std::fabs, std::floor, std::fmax, std::fmin, std::max, std::min, std::pow, std::sqrt,
    std::tanh;
struct alignas(16) uint4 {
  unsigned x, y, z, w;
};
#define GROUP 256
#define __global__
#define __device__
#define __launch_bounds__(threads)
#define __noinline__
#define __shfl_xor_sync shuffle
#define __umulhi(a, b) static_cast<unsigned>(std::uint64_t{a} * (b) >> 32)
#define __shared__ static
#define __syncthreads wait_at_barrier
#define __float_as_uint std::bit_cast<unsigned>
#define __uint_as_float std::bit_cast<float>
#define atomicAdd(counter, step) std::exchange(*(counter), *(counter) + (step))
#include "kernel_source.inc"
}  // namespace source

const Binder* find_kernel(std::string_view name) {
  static const std::map<std::string_view, Binder> kKernels = {
#include "kernel_table.inc"
  };
  const auto found = kKernels.find(name);
  return found != kKernels.end() ? &found->second : nullptr;
}

}  // namespace stand_in

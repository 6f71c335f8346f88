#include "base/float_buffer.hpp"

#include <sys/mman.h>

#include <cstdlib>
#include <cstring>

#include "base/error.hpp"
#include "base/text.hpp"

namespace darkling {
namespace {

constexpr std::size_t kCacheLine = 64;
constexpr std::size_t kHugePage = std::size_t{2} << 20;

}  // namespace

FloatBuffer::FloatBuffer(Index size) : size_(size) {
  std::size_t bytes = round_up(size * sizeof(float) + kCacheLine, kCacheLine);
  if (bytes < kHugePage) {
    data_ = {static_cast<float*>(std::aligned_alloc(kCacheLine, bytes)), [](float* data) { std::free(data); }};
    if (data_) std::memset(data_.get(), 0, bytes);
  } else {
    // Huge pages spare the kernels most TLB misses, and start-up most page faults.
    bytes = round_up(bytes, kHugePage);
    void* mapped = mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (mapped != MAP_FAILED) {
      madvise(mapped, bytes, MADV_HUGEPAGE);
      data_ = {static_cast<float*>(mapped), [bytes](float* data) { munmap(data, bytes); }};
    }
  }
  if (!data_) fail("out of memory: {} more were needed", describe_bytes(static_cast<Index>(bytes)));
}

}  // namespace darkling

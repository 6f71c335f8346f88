#include "platform/float_buffer.hpp"

#include <cstring>
#include <new>

#include "base/error.hpp"
#include "base/text.hpp"
#include "platform/machine.hpp"

namespace darkling {

FloatBuffer::FloatBuffer(Index size) : size_(size) {
  static constexpr std::size_t kCacheLine = 64;
  const std::size_t bytes = round_up(size * sizeof(float) + kCacheLine, kCacheLine);
  if (bytes < kHugePage) {
    data_ = {static_cast<float*>(operator new (bytes, std::align_val_t{kCacheLine}, std::nothrow)),
             [](float* data) { operator delete (data, std::align_val_t{kCacheLine}); }};
    if (data_) std::memset(data_.get(), 0, bytes);
  } else {
    data_ = allocate_pages(bytes);
  }
  if (!data_) fail("out of memory: {} more were needed", describe_bytes(static_cast<Index>(bytes)));
}

}  // namespace darkling

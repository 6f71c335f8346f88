// Aligned memory for tensors.
#pragma once

#include <cstddef>
#include <functional>
#include <memory>
#include <span>

#include "base/numbers.hpp"

namespace darkling {

/// Zeroed floats on a cache line, followed by enough slack to load a whole vector from the last element.
class FloatBuffer {
 public:
  FloatBuffer() = default;
  explicit FloatBuffer(Index size);

  float* data() const { return data_.get(); }
  Index size() const { return size_; }
  std::span<float> span() const { return {data(), static_cast<std::size_t>(size_)}; }

 private:
  std::unique_ptr<float, std::function<void(float*)>> data_;
  Index size_ = 0;
};

}  // namespace darkling

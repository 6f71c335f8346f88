// Places in a device's memory.
#pragma once

#include <memory>
#include <utility>

#include "graph/shape.hpp"

namespace darkling::gpu {

/// A driver's allocation.
class Memory {
 public:
  virtual ~Memory() = default;
};

struct Block;

struct Address {
  const Block* block = nullptr;
  Index offset = 0;  // In floats.

  Address operator+(Index floats) const { return {block, offset + floats}; }
};

/// Floats that are shared out first and allocated afterwards, in one piece.
struct Block {
  static constexpr Index kAlignment = 64;

  Index size = 0;
  std::unique_ptr<Memory> memory;

  Address at(Index offset) const { return {this, offset}; }
  Address reserve(Index floats) { return at(std::exchange(size, size + round_up(floats, kAlignment))); }
};

/// As kernels/common.cl numbers them.
enum class Storage { float32, float16, bfloat16 };

/// In float32 it is NCHW, and in 16 bits NHWC, which tensor cores want. Rows and pixels may have gaps between them,
/// which makes any range of channels a view.
struct Tensor {
  Address start;
  Index stride = 0;  // This and the others count values, not floats.
  int rows = 0;
  Shape shape;
  bool adds = false;  // Whether a result is added to it.
  Storage storage = Storage::float32;
  int pixel_step = 1;
  int odd = 0;  // 1 if it begins in the second half of the float at `start`.

  static Tensor dense(Address start, int rows, Shape shape, Storage storage = Storage::float32) {
    return {start, shape.size(), rows, shape, false, storage, storage == Storage::float32 ? 1 : shape.channels};
  }
  static Index floats_for(Index values, Storage storage) {
    return storage == Storage::float32 ? values : divide_up(values, 2);
  }

  bool is_16_bit() const { return storage != Storage::float32; }
  Index size() const { return rows * shape.size(); }
  Index channel_step() const { return is_16_bit() ? 1 : shape.area(); }
  /// The number of its first value in its block.
  Index first() const { return is_16_bit() ? 2 * start.offset + odd : start.offset; }
  bool begins_with(const Tensor& other) const { return start.block == other.start.block && first() == other.first(); }

  Tensor adding(bool value = true) const {
    Tensor view = *this;
    view.adds = value;
    return view;
  }
  Tensor channels(int from, int count) const {
    Tensor view = skipping(from * channel_step());
    view.shape.channels = count;
    return view;
  }
  Tensor some_rows(int from, int count, int step = 1) const {
    Tensor view = skipping(from * stride);
    view.stride *= step;
    view.rows = count;
    return view;
  }

 private:
  Tensor skipping(Index values) const {
    Tensor view = *this;
    view.start = start + (is_16_bit() ? (odd + values) / 2 : values);
    view.odd = is_16_bit() ? static_cast<int>((odd + values) % 2) : 0;
    return view;
  }
};

}  // namespace darkling::gpu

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

/// NCHW. The rows of the batch may have gaps between them, which makes any range of channels a view.
struct Tensor {
  Address start;
  Index stride = 0;
  int rows = 0;
  Shape shape;
  bool adds = false;  // Whether a result is added to it.

  static Tensor dense(Address start, int rows, Shape shape) { return {start, shape.size(), rows, shape}; }

  Index size() const { return rows * shape.size(); }
  Tensor adding(bool value = true) const { return {start, stride, rows, shape, value}; }
  Tensor channels(int first, int count) const {
    return {start + first * shape.area(), stride, rows, {count, shape.height, shape.width}, adds};
  }
  Tensor some_rows(int first, int count, int step = 1) const {
    return {start + first * stride, step * stride, count, shape, adds};
  }
};

}  // namespace darkling::gpu

// How a kernel's threads share out a tensor, 16 bytes at a time. kernels/packs.cl declares the same types.
#pragma once

#include <cstdint>
#include <initializer_list>

#include "devices/gpu/driver.hpp"

namespace darkling::gpu {

/// Divides by a multiplication and a shift, since GPUs have no instruction for it.
struct Divisor {
  explicit Divisor(Index by);

  std::uint32_t value;
  std::uint32_t multiplier;
  std::uint32_t shift;
};

struct Walk {
  int width;
  int by_planes;
  std::uint32_t count;
  Divisor groups;
  Divisor run;
  Divisor columns;
};

/// Whether a kernel reads only the place that it writes, or other pixels of its channels.
enum class Reach { own_place, other_pixels };

/// Over the first of the tensors, in the widest packs that all of them allow.
Walk walk_over(const Driver& driver, std::initializer_list<Tensor> tensors, Reach reach = Reach::own_place);

inline Grid packs(const Walk& walk, const Tensor& tensor) { return {tensor.rows, walk.count}; }

}  // namespace darkling::gpu

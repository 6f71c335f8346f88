#pragma once

#include "devices/gpu/driver.hpp"

namespace darkling::gpu::cuda {

/// The same product for a BLAS that reads matrices by columns. To it each of ours is its transpose, and Cᵀ = Bᵀ·Aᵀ.
inline Product in_column_major(const Product& product) {
  const GemmSize& size = product.size;
  return {{size.transpose_b, size.transpose_a, size.n, size.m, size.k, size.alpha, size.beta},
          product.b,
          product.a,
          product.c,
          product.count};
}

}  // namespace darkling::gpu::cuda

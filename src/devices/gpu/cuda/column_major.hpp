// From row-major products to those of cuBLAS.
#pragma once

#include "devices/gpu/driver.hpp"

namespace darkling::gpu::cuda {

/// The same product for a BLAS that reads matrices by columns. To it each of ours is its transpose, and Cᵀ = Bᵀ·Aᵀ.
inline Gemm in_column_major(const Gemm& gemm) {
  const GemmSize& size = gemm.size;
  return {{size.transpose_b, size.transpose_a, size.n, size.m, size.k, size.alpha, size.beta},
          gemm.b,
          gemm.a,
          gemm.c,
          gemm.count,
          gemm.precision};
}

}  // namespace darkling::gpu::cuda

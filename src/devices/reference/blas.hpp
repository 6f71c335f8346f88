// The small BLAS as plain loops over host memory.
#pragma once

#include <functional>

#include "runtime/blas_backend.hpp"

namespace darkling::reference {

void gemm(const GemmSize& size, const float* a, Index lda, const float* b, Index ldb, float* c, Index ldc);
void axpy(Index n, float alpha, const float* x, Index x_stride, float* y, Index y_stride);
float dot(Index n, const float* x, Index x_stride, const float* y, Index y_stride);
void im2col(const Unfolding& unfolding, const float* images, float* columns);
void col2im(const Unfolding& unfolding, const float* columns, float* images);

using GemmFunction =
    std::function<void(const GemmSize&, float* a, Index lda, float* b, Index ldb, float* c, Index ldc)>;

/// Another device may bring a faster `multiply`.
std::unique_ptr<BlasBackend> make_blas(GemmFunction multiply = gemm);

}  // namespace darkling::reference

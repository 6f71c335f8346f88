// The small BLAS as plain loops over host memory.
#pragma once

#include "runtime/blas_backend.hpp"

namespace darkling::reference {

void gemm(const GemmSize& size, const float* a, Index lda, const float* b, Index ldb, float* c, Index ldc);
void axpy(Index n, float alpha, const float* x, Index x_stride, float* y, Index y_stride);
float dot(Index n, const float* x, Index x_stride, const float* y, Index y_stride);
void im2col(const Unfolding& unfolding, const float* images, float* columns);
void col2im(const Unfolding& unfolding, const float* columns, float* images);

class HostBlas : public BlasBackend {
 public:
  std::unique_ptr<DeviceMemory> allocate(Index size) override;
  void gemm(const GemmSize& size, Strided a, Strided b, Strided c) override;
  void axpy(Index n, float alpha, Strided x, Strided y) override;
  void scal(Index n, float alpha, Strided x) override;
  void copy(Index n, Strided x, Strided y) override;
  float dot(Index n, Strided x, Strided y) override;
  void fill_uniform(Index n, float low, float high, std::uint64_t seed, Strided x) override;
  void im2col(const Unfolding& unfolding, Strided images, Strided columns) override;
  void col2im(const Unfolding& unfolding, Strided columns, Strided images) override;

 protected:
  static float* address(Strided strided);
};

}  // namespace darkling::reference

// A GPU's BLAS: the driver's GEMM, and our kernels for the rest.
#pragma once

#include "devices/gpu/driver.hpp"

namespace darkling::gpu {

class GpuBlas final : public BlasBackend {
 public:
  GpuBlas(Driver& driver, Precision precision) : driver_(driver), precision_(precision) {}

  std::unique_ptr<DeviceMemory> allocate(Index size) override;
  void gemm(const GemmSize& size, Strided a, Strided b, Strided c) override;
  void axpy(Index n, float alpha, Strided x, Strided y) override;
  void scal(Index n, float alpha, Strided x) override;
  void copy(Index n, Strided x, Strided y) override;
  float dot(Index n, Strided x, Strided y) override;
  void fill_uniform(Index n, float low, float high, std::uint64_t seed, Strided x) override;
  void im2col(const Unfolding& unfolding, Strided images, Strided columns) override;
  void col2im(const Unfolding& unfolding, Strided columns, Strided images) override;

 private:
  /// Valid until the next call. It only ever grows.
  Address scratch(Index floats);

  Driver& driver_;
  Precision precision_;
  Block scratch_;
};

}  // namespace darkling::gpu

// Matrix products by cuBLAS.
#pragma once

#include <cublas_v2.h>

#include "devices/gpu/cuda/context.hpp"

namespace darkling::gpu::cuda {

class Cublas {
 public:
  /// What NVIDIA advises for its newest GPUs. Without a workspace of ours, cuBLAS would allocate inside graphs.
  static constexpr Index kWorkspaceFloats = Index{8} << 20;

  Cublas(const Context& context, CUstream stream, Address workspace);

  void multiply(const Gemm& gemm) const;

 private:
  void call(const auto& function, auto... args) const {
    if (const cublasStatus_t status = function(args...); status != CUBLAS_STATUS_SUCCESS)
      fail("CUDA: {} failed with {}", function.name, cublasGetStatusName(status));
  }

  SharedLibrary library_;
  DARKLING_IMPORT(library_, cublasGetStatusName);
  DARKLING_IMPORT(library_, cublasCreate);
  DARKLING_IMPORT(library_, cublasDestroy);
  DARKLING_IMPORT(library_, cublasSetStream);
  DARKLING_IMPORT(library_, cublasSetWorkspace);
  DARKLING_IMPORT(library_, cublasGemmEx_64);
  DARKLING_IMPORT(library_, cublasGemmStridedBatchedEx_64);

  std::shared_ptr<cublasContext> handle_;
};

}  // namespace darkling::gpu::cuda

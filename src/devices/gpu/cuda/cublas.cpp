// Matrix products by cuBLAS.
#include <cublas_v2.h>

#include "devices/gpu/cuda/column_major.hpp"
#include "devices/gpu/cuda/libraries.hpp"

namespace darkling::gpu::cuda {
namespace {

struct Cublas {
  SharedLibrary library;
  DARKLING_IMPORT(library, cublasGetStatusName);
  DARKLING_IMPORT(library, cublasCreate);
  DARKLING_IMPORT(library, cublasDestroy);
  DARKLING_IMPORT(library, cublasSetStream);
  DARKLING_IMPORT(library, cublasSetWorkspace);
  DARKLING_IMPORT(library, cublasGemmEx_64);
  DARKLING_IMPORT(library, cublasGemmStridedBatchedEx_64);

  void call(const auto& function, auto... args) const {
    if (const cublasStatus_t status = function(args...); status != CUBLAS_STATUS_SUCCESS)
      fail("CUDA: {} failed with {}", function.name, cublasGetStatusName(status));
  }

  void multiply(cublasHandle_t handle, const Gemm& gemm) const {
    const auto [size, a, b, c, count, precision] = in_column_major(gemm);
    const cublasComputeType_t computation = precision == Precision::fp32   ? CUBLAS_COMPUTE_32F
                                            : precision == Precision::fp16 ? CUBLAS_COMPUTE_32F_FAST_16F
                                            : precision == Precision::bf16 ? CUBLAS_COMPUTE_32F_FAST_16BF
                                                                           : CUBLAS_COMPUTE_32F_FAST_TF32;
    const cublasOperation_t op_a = size.transpose_a ? CUBLAS_OP_T : CUBLAS_OP_N;
    const cublasOperation_t op_b = size.transpose_b ? CUBLAS_OP_T : CUBLAS_OP_N;
    if (a.step != 0 && b.step != 0 && c.step != 0) {
      return call(cublasGemmStridedBatchedEx_64, handle, op_a, op_b, size.m, size.n, size.k, &size.alpha,
                  pointer_to(a.start), CUDA_R_32F, a.leading, a.step, pointer_to(b.start), CUDA_R_32F, b.leading,
                  b.step, &size.beta, pointer_to(c.start), CUDA_R_32F, c.leading, c.step, count, computation,
                  CUBLAS_GEMM_DEFAULT);
    }
    // cuBLAS's manual forbids a step of 0, so products that share a matrix go one by one.
    for (Index i = 0; i < count; ++i) {
      call(cublasGemmEx_64, handle, op_a, op_b, size.m, size.n, size.k, &size.alpha, pointer_to(a.start + i * a.step),
           CUDA_R_32F, a.leading, pointer_to(b.start + i * b.step), CUDA_R_32F, b.leading, &size.beta,
           pointer_to(c.start + i * c.step), CUDA_R_32F, c.leading, computation, CUBLAS_GEMM_DEFAULT);
    }
  }
};

}  // namespace

SharedLibrary load_cublas(const Context& context) {
  return load_toolkit_library("cublas", kOldestCuda, context.api.newest_toolkit(context.device));
}

Multiplier open_cublas(const Context& context, CUstream stream, Address workspace) {
  const Cublas cublas = {load_cublas(context)};
  cublasHandle_t handle = nullptr;
  cublas.call(cublas.cublasCreate, &handle);
  const auto owner = context.own(handle, cublas.cublasDestroy);
  // In this order: setting the stream forgets the workspace.
  cublas.call(cublas.cublasSetStream, handle, stream);
  cublas.call(cublas.cublasSetWorkspace, handle, pointer_to(workspace), kCublasWorkspaceFloats * sizeof(float));
  return [cublas, owner](const Gemm& gemm) { cublas.multiply(owner.get(), gemm); };
}

}  // namespace darkling::gpu::cuda

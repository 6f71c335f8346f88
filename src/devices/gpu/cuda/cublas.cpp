#include "devices/gpu/cuda/cublas.hpp"

#include "devices/gpu/cuda/column_major.hpp"

namespace darkling::gpu::cuda {

Cublas::Cublas(const Context& context, CUstream stream, Address workspace)
    : library_(load_toolkit_library("cublas", kOldestCuda, context.api.newest_toolkit)) {
  cublasHandle_t handle = nullptr;
  call(cublasCreate, &handle);
  handle_ = context.own(handle, cublasDestroy);
  // In this order: setting the stream forgets the workspace.
  call(cublasSetStream, handle, stream);
  call(cublasSetWorkspace, handle, pointer_to(workspace), kWorkspaceFloats * sizeof(float));
}

void Cublas::multiply(const Gemm& gemm) const {
  const auto [size, a, b, c, count, precision] = in_column_major(gemm);
  const cublasComputeType_t computation = precision == Precision::fp32   ? CUBLAS_COMPUTE_32F
                                          : precision == Precision::fp16 ? CUBLAS_COMPUTE_32F_FAST_16F
                                          : precision == Precision::bf16 ? CUBLAS_COMPUTE_32F_FAST_16BF
                                                                         : CUBLAS_COMPUTE_32F_FAST_TF32;
  const cublasOperation_t op_a = size.transpose_a ? CUBLAS_OP_T : CUBLAS_OP_N;
  const cublasOperation_t op_b = size.transpose_b ? CUBLAS_OP_T : CUBLAS_OP_N;
  if (a.step != 0 && b.step != 0 && c.step != 0) {
    return call(cublasGemmStridedBatchedEx_64, handle_.get(), op_a, op_b, size.m, size.n, size.k, &size.alpha,
                pointer_to(a.start), CUDA_R_32F, a.leading, a.step, pointer_to(b.start), CUDA_R_32F, b.leading, b.step,
                &size.beta, pointer_to(c.start), CUDA_R_32F, c.leading, c.step, count, computation,
                CUBLAS_GEMM_DEFAULT);
  }
  // cuBLAS's manual forbids a step of 0, so products that share a matrix go one by one.
  for (Index i = 0; i < count; ++i) {
    call(cublasGemmEx_64, handle_.get(), op_a, op_b, size.m, size.n, size.k, &size.alpha,
         pointer_to(a.start + i * a.step), CUDA_R_32F, a.leading, pointer_to(b.start + i * b.step), CUDA_R_32F,
         b.leading, &size.beta, pointer_to(c.start + i * c.step), CUDA_R_32F, c.leading, computation,
         CUBLAS_GEMM_DEFAULT);
  }
}

}  // namespace darkling::gpu::cuda

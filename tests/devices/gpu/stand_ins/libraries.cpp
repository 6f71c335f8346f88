// NVRTC, cuBLAS, cuRAND and NCCL. The last can only fail, since a stand-in reaches no other process.
// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name)
#include <cublas_v2.h>
#include <curand.h>
#include <nvrtc.h>

#include <random>

#include "device.hpp"

// The real NVRTC has tests of its own. Version 0 keeps these empty programs apart from its in the cache.
nvrtcResult nvrtcVersion(int* major, int* minor) { return *major = *minor = 0, NVRTC_SUCCESS; }
const char* nvrtcGetErrorString(nvrtcResult /*status*/) { return "THE_STAND_IN_FAILED"; }
nvrtcResult nvrtcGetNumSupportedArchs(int* count) { return *count = 1, NVRTC_SUCCESS; }
nvrtcResult nvrtcGetSupportedArchs(int* all) { return *all = stand_in::setting("STAND_IN_SM", 80), NVRTC_SUCCESS; }
nvrtcResult nvrtcCreateProgram(nvrtcProgram*, const char*, const char*, int, const char* const*, const char* const*) {
  return NVRTC_SUCCESS;
}
nvrtcResult nvrtcDestroyProgram(nvrtcProgram*) { return NVRTC_SUCCESS; }
nvrtcResult nvrtcCompileProgram(nvrtcProgram, int, const char* const*) { return NVRTC_SUCCESS; }
nvrtcResult nvrtcGetProgramLogSize(nvrtcProgram, std::size_t* size) { return *size = 0, NVRTC_SUCCESS; }
nvrtcResult nvrtcGetCUBINSize(nvrtcProgram, std::size_t* size) { return *size = 0, NVRTC_SUCCESS; }
nvrtcResult nvrtcGetPTXSize(nvrtcProgram, std::size_t* size) { return *size = 0, NVRTC_SUCCESS; }
nvrtcResult nvrtcGetProgramLog(nvrtcProgram, char*) { return NVRTC_SUCCESS; }
nvrtcResult nvrtcGetCUBIN(nvrtcProgram, char*) { return NVRTC_SUCCESS; }
nvrtcResult nvrtcGetPTX(nvrtcProgram, char*) { return NVRTC_SUCCESS; }

struct cublasContext {
  CUstream stream = nullptr;
  bool has_workspace = false;
};

const char* cublasGetStatusName(cublasStatus_t /*status*/) { return "THE_STAND_IN_FAILED"; }

cublasStatus_t cublasCreate(cublasHandle_t* handle) {
  const stand_in::Call call(__func__);
  if (call.fails()) return CUBLAS_STATUS_NOT_INITIALIZED;
  return *handle = call.adopt(new cublasContext), CUBLAS_STATUS_SUCCESS;
}

cublasStatus_t cublasDestroy(cublasHandle_t handle) {
  return stand_in::Call(__func__).destroy(handle), CUBLAS_STATUS_SUCCESS;
}
cublasStatus_t cublasSetStream(cublasHandle_t handle, cudaStream_t stream) {
  return *handle = {stream, false}, CUBLAS_STATUS_SUCCESS;
}

cublasStatus_t cublasSetWorkspace(cublasHandle_t handle, void* workspace, std::size_t bytes) {
  stand_in::Call(__func__).require_on_device(workspace, bytes);
  return handle->has_workspace = true, CUBLAS_STATUS_SUCCESS;
}

cublasStatus_t cublasGemmEx_64(cublasHandle_t handle, cublasOperation_t op_a, cublasOperation_t op_b, int64_t m,
                               int64_t n, int64_t k, const void* alpha, const void* a, cudaDataType a_type, int64_t lda,
                               const void* b, cudaDataType b_type, int64_t ldb, const void* beta, void* c,
                               cudaDataType c_type, int64_t ldc, cublasComputeType_t /*computation*/,
                               cublasGemmAlgo_t /*algorithm*/) {
  const stand_in::Call call(__func__);
  call.require(handle->has_workspace, "cuBLAS has a workspace of ours, which setting its stream takes away");
  call.require(a_type == CUDA_R_32F && b_type == CUDA_R_32F && c_type == CUDA_R_32F,
               "this stand-in knows only float32");
  const auto matrix = [&](const void* start, cublasOperation_t op, int64_t rows, int64_t columns, int64_t leading) {
    if (op == CUBLAS_OP_T) std::swap(rows, columns);
    call.require(leading >= std::max<int64_t>(rows, 1), "a leading dimension spans a column");
    call.require_on_device(start, rows * columns > 0 ? ((columns - 1) * leading + rows) * sizeof(float) : 0);
    return [=](int64_t i, int64_t j) -> float& {
      return static_cast<float*>(const_cast<void*>(start))[op == CUBLAS_OP_T ? j + i * leading : i + j * leading];
    };
  };
  call.queue(handle->stream, [=, left = matrix(a, op_a, m, k, lda), right = matrix(b, op_b, k, n, ldb),
                              result = matrix(c, CUBLAS_OP_N, m, n, ldc), scale = *static_cast<const float*>(alpha),
                              kept = *static_cast<const float*>(beta)] {
    for (int64_t cell = 0; cell < m * n; ++cell) {
      float sum = 0;
      for (int64_t i = 0; i < k; ++i) sum += left(cell % m, i) * right(i, cell / m);
      result(cell % m, cell / m) = scale * sum + (kept != 0 ? kept * result(cell % m, cell / m) : 0);
    }
  });
  return CUBLAS_STATUS_SUCCESS;
}

cublasStatus_t cublasGemmStridedBatchedEx_64(cublasHandle_t handle, cublasOperation_t op_a, cublasOperation_t op_b,
                                             int64_t m, int64_t n, int64_t k, const void* alpha, const void* a,
                                             cudaDataType a_type, int64_t lda, long long a_step, const void* b,
                                             cudaDataType b_type, int64_t ldb, long long b_step, const void* beta,
                                             void* c, cudaDataType c_type, int64_t ldc, long long c_step, int64_t count,
                                             cublasComputeType_t computation, cublasGemmAlgo_t algorithm) {
  stand_in::Call(__func__).require(a_step != 0 && b_step != 0 && c_step != 0, "no stride of a batch is 0");
  for (int64_t i = 0; i < count; ++i) {
    cublasGemmEx_64(handle, op_a, op_b, m, n, k, alpha, static_cast<const float*>(a) + i * a_step, a_type, lda,
                    static_cast<const float*>(b) + i * b_step, b_type, ldb, beta, static_cast<float*>(c) + i * c_step,
                    c_type, ldc, computation, algorithm);
  }
  return CUBLAS_STATUS_SUCCESS;
}

struct curandGenerator_st {
  CUstream stream = nullptr;
  unsigned long long seed = 0;
};

curandStatus_t curandCreateGenerator(curandGenerator_t* generator, curandRngType_t /*type*/) {
  return *generator = stand_in::Call(__func__).adopt(new curandGenerator_st), CURAND_STATUS_SUCCESS;
}
curandStatus_t curandDestroyGenerator(curandGenerator_t generator) {
  return stand_in::Call(__func__).destroy(generator), CURAND_STATUS_SUCCESS;
}
curandStatus_t curandSetStream(curandGenerator_t generator, cudaStream_t stream) {
  return generator->stream = stream, CURAND_STATUS_SUCCESS;
}
curandStatus_t curandSetPseudoRandomGeneratorSeed(curandGenerator_t generator, unsigned long long seed) {
  return generator->seed = seed, CURAND_STATUS_SUCCESS;
}

curandStatus_t curandGenerateUniform(curandGenerator_t generator, float* to, std::size_t count) {
  const stand_in::Call call(__func__);
  call.require_on_device(to, count * sizeof(float));
  call.queue(generator->stream, [=, random = std::mt19937_64(generator->seed)]() mutable {
    for (std::size_t i = 0; i < count; ++i) to[i] = 1 - std::uniform_real_distribution<float>()(random);
  });
  return CURAND_STATUS_SUCCESS;
}

#if __has_include(<nccl.h>)
#include <nccl.h>

const char* ncclGetErrorString(ncclResult_t /*status*/) { return "THE_STAND_IN_FAILED"; }
ncclResult_t ncclGetUniqueId(ncclUniqueId* /*id*/) {
  return stand_in::Call(__func__).fails() ? ncclSystemError : ncclSuccess;
}
ncclResult_t ncclCommInitRank(ncclComm_t*, int, ncclUniqueId, int) { return ncclSystemError; }
ncclResult_t ncclCommAbort(ncclComm_t) { return ncclInvalidArgument; }
ncclResult_t ncclCommGetAsyncError(ncclComm_t, ncclResult_t*) { return ncclInvalidArgument; }
ncclResult_t ncclAllReduce(const void*, void*, std::size_t, ncclDataType_t, ncclRedOp_t, ncclComm_t, cudaStream_t) {
  return ncclInvalidArgument;
}
#endif
// NOLINTEND(readability-inconsistent-declaration-parameter-name)

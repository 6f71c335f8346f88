// cuDNN, with four algorithms: one that does not repeat exactly, one for tensor cores, one with a workspace and one
// without. STAND_IN_FAIL=algorithm2 makes it refuse the third, although it has ranked it.
// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name)
#include <cudnn.h>

#include <array>
#include <bit>
#include <cstring>
#include <string>

#include "device.hpp"

namespace stand_in {

struct Layout {
  std::array<int, 4> sides;
  std::array<int, 4> strides;
  cudnnDataType_t type;

  bool is_packed_by_pixels() const {
    return strides == std::array{sides[1] * sides[2] * sides[3], 1, sides[1] * sides[3], sides[1]};
  }
  int span() const { return 1 + at(sides[0] - 1, sides[1] - 1, sides[2] - 1, sides[3] - 1); }
  int at(int n, int c, int y, int x) const { return n * strides[0] + c * strides[1] + y * strides[2] + x * strides[3]; }
};

}  // namespace stand_in

struct cudnnContext {
  CUstream stream = nullptr;
};
struct cudnnTensorStruct : stand_in::Layout {};
struct cudnnFilterStruct : stand_in::Layout {};
struct cudnnConvolutionStruct {
  std::array<int, 2> pad;
  std::array<int, 2> stride;
  std::array<int, 2> dilation;
  int groups = 1;
  cudnnMathType_t math = CUDNN_DEFAULT_MATH;

  int outputs(int axis, int inputs, int taps) const {
    return (inputs + 2 * pad[axis] - (taps - 1) * dilation[axis] - 1) / stride[axis] + 1;
  }
};

namespace stand_in {
namespace {

struct Operand {
  Layout layout;
  void* start;

  Operand(const Layout* described, const void* values) : layout(*described), start(const_cast<void*>(values)) {}

  std::vector<float> widened() const {
    std::vector<float> values(layout.span());
    for (std::size_t i = 0; i < values.size(); ++i) {
      values[i] = layout.type == CUDNN_DATA_FLOAT ? static_cast<float*>(start)[i]
                  : layout.type == CUDNN_DATA_HALF
                      ? from_half(static_cast<std::uint16_t*>(start)[i])
                      : std::bit_cast<float>(std::uint32_t{static_cast<std::uint16_t*>(start)[i]} << 16);
    }
    return values;
  }

  void store(int place, float value) const {
    if (layout.type == CUDNN_DATA_FLOAT) {
      static_cast<float*>(start)[place] = value;
    } else {
      static_cast<std::uint16_t*>(start)[place] =
          layout.type == CUDNN_DATA_HALF ? to_half(value)
                                         : (std::uint64_t{std::bit_cast<std::uint32_t>(value)} + 0x8000) >> 16;
    }
  }
};

/// The input, the weights and the output.
using Operands = std::array<Operand, 3>;

void for_each_index(const std::array<int, 4>& sides, const auto& visit) {
  for (int i = 0; i < sides[0] * sides[1] * sides[2] * sides[3]; ++i)
    visit(i / sides[3] / sides[2] / sides[1], i / sides[3] / sides[2] % sides[1], i / sides[3] % sides[2],
          i % sides[3]);
}

/// Each operand is the sum of the products of the other two.
void convolve(const cudnnConvolutionStruct& how, const Operands& all, int which, float alpha, float beta) {
  const Operand& in = all[0];
  const Operand& weights = all[1];
  const Operand& out = all[2];
  std::array values = {in.widened(), weights.widened(), out.widened()};
  for (float& value : values[which]) value = beta != 0 ? beta * value : 0;
  const std::array<int, 4> taps = weights.layout.sides;
  for_each_index(out.layout.sides, [&](int n, int filter, int y, int x) {
    for_each_index({1, taps[1], taps[2], taps[3]}, [&](int /*one*/, int c, int u, int v) {
      const int row = y * how.stride[0] + u * how.dilation[0] - how.pad[0];
      const int column = x * how.stride[1] + v * how.dilation[1] - how.pad[1];
      if (row < 0 || row >= in.layout.sides[2] || column < 0 || column >= in.layout.sides[3]) return;
      const std::array places = {
          values[0].data() + in.layout.at(n, filter / (taps[0] / how.groups) * taps[1] + c, row, column),
          values[1].data() + weights.layout.at(filter, c, u, v), values[2].data() + out.layout.at(n, filter, y, x)};
      *places[which] += alpha * *places[(which + 1) % 3] * *places[(which + 2) % 3];
    });
  });
  const Layout& result = all[which].layout;
  for_each_index(result.sides,
                 [&](auto... index) { all[which].store(result.at(index...), values[which][result.at(index...)]); });
}

std::size_t workspace_of(int algorithm) { return algorithm == 1 || algorithm == 2 ? 4096 : 0; }

template <class Candidate>
cudnnStatus_t rank(const Call& call, int room, int* count, Candidate* ranked) {
  if (call.fails()) return CUDNN_STATUS_NOT_SUPPORTED;
  *count = std::min(room, 4);
  for (int i = 0; i < *count; ++i) {
    ranked[i] = {.algo = static_cast<decltype(Candidate::algo)>(i),
                 .status = CUDNN_STATUS_SUCCESS,
                 .determinism = i == 0 ? CUDNN_NON_DETERMINISTIC : CUDNN_DETERMINISTIC,
                 .mathType = i == 1 ? CUDNN_TENSOR_OP_MATH : CUDNN_DEFAULT_MATH};
  }
  return CUDNN_STATUS_SUCCESS;
}

/// Here the last algorithm is the fastest.
template <class Candidate>
cudnnStatus_t time(const Call& call, int room, int* count, Candidate* ranked) {
  const cudnnStatus_t status = rank(call, room, count, ranked);
  if (status == CUDNN_STATUS_SUCCESS) std::reverse(ranked, ranked + *count);
  return status;
}

cudnnStatus_t compute(const Call& call, cudnnHandle_t handle, const cudnnConvolutionStruct& how, int algorithm,
                      const Operands& all, int which, void* workspace, std::size_t bytes, const void* alpha,
                      const void* beta) {
  call.require(algorithm != 0, "results repeat exactly");
  call.require((algorithm == 1) == (how.math == CUDNN_TENSOR_OP_MATH),
               "an algorithm runs with the math type that it was ranked with");
  call.require(bytes >= workspace_of(algorithm), "the workspace is as large as was asked for");
  call.require_on_device(workspace, bytes);
  for (const auto& [layout, start] : all) {
    call.require_on_device(start, std::size_t{layout.type == CUDNN_DATA_FLOAT ? 4U : 2U} * layout.span());
    call.require(reinterpret_cast<std::uintptr_t>(start) % 16 == 0, "operands are aligned to 16 bytes");
    call.require(layout.type == all[0].layout.type, "all operands have one type");
    call.require(layout.type == CUDNN_DATA_FLOAT || layout.is_packed_by_pixels(), "tensor cores get NHWC without gaps");
  }
  const std::array<int, 4> in = all[0].layout.sides;
  const std::array<int, 4> taps = all[1].layout.sides;
  call.require(in[1] == taps[1] * how.groups &&
                   all[2].layout.sides ==
                       std::array{in[0], taps[0], how.outputs(0, in[2], taps[2]), how.outputs(1, in[3], taps[3])},
               "the shapes agree");
  if (Call::is_listed_to_fail("algorithm" + std::to_string(algorithm))) return CUDNN_STATUS_NOT_SUPPORTED;
  call.queue(handle->stream, [=, scale = (call.errs() ? 1.2f : 1) * *static_cast<const float*>(alpha),
                              kept = *static_cast<const float*>(beta)] {
    if (bytes > 0) std::memset(workspace, 0xff, bytes);
    convolve(how, all, which, scale, kept);
  });
  return CUDNN_STATUS_SUCCESS;
}

}  // namespace
}  // namespace stand_in

std::size_t cudnnGetVersion() { return stand_in::setting("STAND_IN_CUDNN", 0); }
std::size_t cudnnGetCudartVersion() { return 12000; }
const char* cudnnGetErrorString(cudnnStatus_t /*status*/) { return "THE_STAND_IN_FAILED"; }

cudnnStatus_t cudnnCreate(cudnnHandle_t* handle) {
  const stand_in::Call call(__func__);
  if (call.fails()) return CUDNN_STATUS_NOT_INITIALIZED;
  return *handle = call.adopt(new cudnnContext), CUDNN_STATUS_SUCCESS;
}

cudnnStatus_t cudnnDestroy(cudnnHandle_t handle) {
  return stand_in::Call(__func__).destroy(handle), CUDNN_STATUS_SUCCESS;
}
cudnnStatus_t cudnnSetStream(cudnnHandle_t handle, cudaStream_t stream) {
  return handle->stream = stream, CUDNN_STATUS_SUCCESS;
}
cudnnStatus_t cudnnCreateTensorDescriptor(cudnnTensorDescriptor_t* made) {
  return *made = new cudnnTensorStruct(), CUDNN_STATUS_SUCCESS;
}
cudnnStatus_t cudnnDestroyTensorDescriptor(cudnnTensorDescriptor_t gone) { return delete gone, CUDNN_STATUS_SUCCESS; }
cudnnStatus_t cudnnCreateFilterDescriptor(cudnnFilterDescriptor_t* made) {
  return *made = new cudnnFilterStruct(), CUDNN_STATUS_SUCCESS;
}
cudnnStatus_t cudnnDestroyFilterDescriptor(cudnnFilterDescriptor_t gone) { return delete gone, CUDNN_STATUS_SUCCESS; }
cudnnStatus_t cudnnCreateConvolutionDescriptor(cudnnConvolutionDescriptor_t* made) {
  return *made = new cudnnConvolutionStruct(), CUDNN_STATUS_SUCCESS;
}
cudnnStatus_t cudnnDestroyConvolutionDescriptor(cudnnConvolutionDescriptor_t gone) {
  return delete gone, CUDNN_STATUS_SUCCESS;
}

cudnnStatus_t cudnnSetTensor4dDescriptorEx(cudnnTensorDescriptor_t tensor, cudnnDataType_t type, int n, int c, int h,
                                           int w, int n_step, int c_step, int h_step, int w_step) {
  *tensor = {{{n, c, h, w}, {n_step, c_step, h_step, w_step}, type}};
  return std::min({n, c, h, w, n_step, c_step, h_step, w_step}) > 0 ? CUDNN_STATUS_SUCCESS : CUDNN_STATUS_BAD_PARAM;
}

cudnnStatus_t cudnnSetFilter4dDescriptor(cudnnFilterDescriptor_t filters, cudnnDataType_t type,
                                         cudnnTensorFormat_t format, int k, int c, int h, int w) {
  *filters = {{{k, c, h, w},
               format == CUDNN_TENSOR_NCHW ? std::array{c * h * w, h * w, w, 1} : std::array{c * h * w, 1, c * w, c},
               type}};
  return CUDNN_STATUS_SUCCESS;
}

cudnnStatus_t cudnnSetConvolution2dDescriptor(cudnnConvolutionDescriptor_t how, int pad_y, int pad_x, int stride_y,
                                              int stride_x, int dilation_y, int dilation_x, cudnnConvolutionMode_t mode,
                                              cudnnDataType_t sums) {
  *how = {{pad_y, pad_x}, {stride_y, stride_x}, {dilation_y, dilation_x}};
  return std::min(pad_y, pad_x) >= 0 && mode == CUDNN_CROSS_CORRELATION && sums == CUDNN_DATA_FLOAT
             ? CUDNN_STATUS_SUCCESS
             : CUDNN_STATUS_BAD_PARAM;
}

cudnnStatus_t cudnnSetConvolutionGroupCount(cudnnConvolutionDescriptor_t how, int groups) {
  return how->groups = groups, CUDNN_STATUS_SUCCESS;
}
cudnnStatus_t cudnnSetConvolutionMathType(cudnnConvolutionDescriptor_t how, cudnnMathType_t math) {
  return how->math = math, CUDNN_STATUS_SUCCESS;
}

// Only the tests of the real library call this.
cudnnStatus_t cudnnGetConvolution2dForwardOutputDim(cudnnConvolutionDescriptor_t, cudnnTensorDescriptor_t,
                                                    cudnnFilterDescriptor_t, int*, int*, int*, int*) {
  return CUDNN_STATUS_NOT_SUPPORTED;
}

cudnnStatus_t cudnnGetConvolutionForwardAlgorithm_v7(cudnnHandle_t, cudnnTensorDescriptor_t, cudnnFilterDescriptor_t,
                                                     cudnnConvolutionDescriptor_t, cudnnTensorDescriptor_t, int room,
                                                     int* count, cudnnConvolutionFwdAlgoPerf_t* ranked) {
  return stand_in::rank(stand_in::Call(__func__), room, count, ranked);
}

cudnnStatus_t cudnnFindConvolutionForwardAlgorithm(cudnnHandle_t, cudnnTensorDescriptor_t, cudnnFilterDescriptor_t,
                                                   cudnnConvolutionDescriptor_t, cudnnTensorDescriptor_t, int room,
                                                   int* count, cudnnConvolutionFwdAlgoPerf_t* ranked) {
  return stand_in::time(stand_in::Call(__func__), room, count, ranked);
}

cudnnStatus_t cudnnGetConvolutionForwardWorkspaceSize(cudnnHandle_t, cudnnTensorDescriptor_t, cudnnFilterDescriptor_t,
                                                      cudnnConvolutionDescriptor_t, cudnnTensorDescriptor_t,
                                                      cudnnConvolutionFwdAlgo_t algorithm, std::size_t* bytes) {
  return *bytes = stand_in::workspace_of(algorithm), CUDNN_STATUS_SUCCESS;
}

cudnnStatus_t cudnnConvolutionForward(cudnnHandle_t handle, const void* alpha, cudnnTensorDescriptor_t a,
                                      const void* a_values, cudnnFilterDescriptor_t b, const void* b_values,
                                      cudnnConvolutionDescriptor_t how, cudnnConvolutionFwdAlgo_t algorithm,
                                      void* workspace, std::size_t bytes, const void* beta, cudnnTensorDescriptor_t c,
                                      void* c_values) {
  return stand_in::compute(stand_in::Call(__func__), handle, *how, algorithm,
                           {{{a, a_values}, {b, b_values}, {c, c_values}}}, 2, workspace, bytes, alpha, beta);
}

cudnnStatus_t cudnnGetConvolutionBackwardDataAlgorithm_v7(cudnnHandle_t, cudnnFilterDescriptor_t,
                                                          cudnnTensorDescriptor_t, cudnnConvolutionDescriptor_t,
                                                          cudnnTensorDescriptor_t, int room, int* count,
                                                          cudnnConvolutionBwdDataAlgoPerf_t* ranked) {
  return stand_in::rank(stand_in::Call(__func__), room, count, ranked);
}

cudnnStatus_t cudnnFindConvolutionBackwardDataAlgorithm(cudnnHandle_t, cudnnFilterDescriptor_t, cudnnTensorDescriptor_t,
                                                        cudnnConvolutionDescriptor_t, cudnnTensorDescriptor_t, int room,
                                                        int* count, cudnnConvolutionBwdDataAlgoPerf_t* ranked) {
  return stand_in::time(stand_in::Call(__func__), room, count, ranked);
}

cudnnStatus_t cudnnGetConvolutionBackwardDataWorkspaceSize(cudnnHandle_t, cudnnFilterDescriptor_t,
                                                           cudnnTensorDescriptor_t, cudnnConvolutionDescriptor_t,
                                                           cudnnTensorDescriptor_t,
                                                           cudnnConvolutionBwdDataAlgo_t algorithm,
                                                           std::size_t* bytes) {
  return *bytes = stand_in::workspace_of(algorithm), CUDNN_STATUS_SUCCESS;
}

cudnnStatus_t cudnnConvolutionBackwardData(cudnnHandle_t handle, const void* alpha, cudnnFilterDescriptor_t a,
                                           const void* a_values, cudnnTensorDescriptor_t b, const void* b_values,
                                           cudnnConvolutionDescriptor_t how, cudnnConvolutionBwdDataAlgo_t algorithm,
                                           void* workspace, std::size_t bytes, const void* beta,
                                           cudnnTensorDescriptor_t c, void* c_values) {
  return stand_in::compute(stand_in::Call(__func__), handle, *how, algorithm,
                           {{{c, c_values}, {a, a_values}, {b, b_values}}}, 0, workspace, bytes, alpha, beta);
}

cudnnStatus_t cudnnGetConvolutionBackwardFilterAlgorithm_v7(cudnnHandle_t, cudnnTensorDescriptor_t,
                                                            cudnnTensorDescriptor_t, cudnnConvolutionDescriptor_t,
                                                            cudnnFilterDescriptor_t, int room, int* count,
                                                            cudnnConvolutionBwdFilterAlgoPerf_t* ranked) {
  return stand_in::rank(stand_in::Call(__func__), room, count, ranked);
}

cudnnStatus_t cudnnFindConvolutionBackwardFilterAlgorithm(cudnnHandle_t, cudnnTensorDescriptor_t,
                                                          cudnnTensorDescriptor_t, cudnnConvolutionDescriptor_t,
                                                          cudnnFilterDescriptor_t, int room, int* count,
                                                          cudnnConvolutionBwdFilterAlgoPerf_t* ranked) {
  return stand_in::time(stand_in::Call(__func__), room, count, ranked);
}

cudnnStatus_t cudnnGetConvolutionBackwardFilterWorkspaceSize(cudnnHandle_t, cudnnTensorDescriptor_t,
                                                             cudnnTensorDescriptor_t, cudnnConvolutionDescriptor_t,
                                                             cudnnFilterDescriptor_t,
                                                             cudnnConvolutionBwdFilterAlgo_t algorithm,
                                                             std::size_t* bytes) {
  return *bytes = stand_in::workspace_of(algorithm), CUDNN_STATUS_SUCCESS;
}

cudnnStatus_t cudnnConvolutionBackwardFilter(cudnnHandle_t handle, const void* alpha, cudnnTensorDescriptor_t a,
                                             const void* a_values, cudnnTensorDescriptor_t b, const void* b_values,
                                             cudnnConvolutionDescriptor_t how,
                                             cudnnConvolutionBwdFilterAlgo_t algorithm, void* workspace,
                                             std::size_t bytes, const void* beta, cudnnFilterDescriptor_t c,
                                             void* c_values) {
  return stand_in::compute(stand_in::Call(__func__), handle, *how, algorithm,
                           {{{a, a_values}, {c, c_values}, {b, b_values}}}, 1, workspace, bytes, alpha, beta);
}
// NOLINTEND(readability-inconsistent-declaration-parameter-name)

#include "devices/gpu/cuda/options.hpp"

#if __has_include(<cudnn.h>)

#include <limits>

#include "base/error.hpp"
#include "devices/gpu/cuda/cudnn_descriptors.hpp"

namespace darkling::gpu::cuda {
namespace {

template <class Object>
std::shared_ptr<Object> make_descriptor(const CudnnApi& api, const auto& create,
                                        const Imported<cudnnStatus_t(Object*)>& destroy) {
  Object* object = nullptr;
  api.call(create, &object);
  return {object, destroy.function};
}

std::shared_ptr<cudnnTensorStruct> describe_tensor(const CudnnApi& api, const Tensor& tensor) {
  auto descriptor = make_descriptor(api, api.cudnnCreateTensorDescriptor, api.cudnnDestroyTensorDescriptor);
  const Shape shape = tensor.shape;
  // One row has no gaps, and more algorithms take a tensor that has none.
  const Index stride = tensor.rows == 1 ? shape.size() : tensor.stride;
  api.call(api.cudnnSetTensor4dDescriptorEx, descriptor.get(), CUDNN_DATA_FLOAT, tensor.rows, shape.channels,
           shape.height, shape.width, static_cast<int>(stride), static_cast<int>(shape.area()), shape.width, 1);
  return descriptor;
}

bool suits_cudnn(const ConvolutionTask& task) {
  constexpr Index kAlignment = 16 / sizeof(float);
  const auto suits = [](const Tensor& tensor) {
    return tensor.start.offset % kAlignment == 0 && tensor.rows * tensor.stride <= std::numeric_limits<int>::max();
  };
  // It pads both ends alike, which serves whenever the same windows result.
  const auto pads_evenly = [](Slide slide, int inputs, int outputs) {
    slide.after = slide.before;
    return slide.before >= 0 && slide.outputs(inputs) == outputs;
  };
  return suits(task.in) && suits(task.out) && pads_evenly(task.window.y, task.in.shape.height, task.out.shape.height) &&
         pads_evenly(task.window.x, task.in.shape.width, task.out.shape.width);
}

class Cudnn {
 public:
  Cudnn(const Context& context, CUstream stream, Precision precision) : precision_(precision) {
    cudnnHandle_t handle = nullptr;
    api_.call(api_.cudnnCreate, &handle);
    handle_ = context.own(handle, api_.cudnnDestroy);
    api_.call(api_.cudnnSetStream, handle, stream);
  }

  std::optional<LibraryKernel> prepare(const ConvolutionTask& task) const {
    const std::optional<Descriptors> all = describe_for_cudnn(api_, task, precision_);
    if (!all) return std::nullopt;
    const Operand<cudnnTensorStruct> in = {all->in, task.in.start};
    const Operand<cudnnTensorStruct> out = {all->out, task.out.start};
    const Operand<cudnnFilterStruct> filters = {all->filters, task.weights};
    switch (task.result) {
      case ConvolutionTask::Result::out:
        return choose<cudnnConvolutionFwdAlgoPerf_t>(
            api_.cudnnGetConvolutionForwardAlgorithm_v7, api_.cudnnGetConvolutionForwardWorkspaceSize,
            api_.cudnnConvolutionForward, in, filters, all->convolution, out, 0);
      case ConvolutionTask::Result::in:
        return choose<cudnnConvolutionBwdDataAlgoPerf_t>(
            api_.cudnnGetConvolutionBackwardDataAlgorithm_v7, api_.cudnnGetConvolutionBackwardDataWorkspaceSize,
            api_.cudnnConvolutionBackwardData, filters, out, all->convolution, in, task.in.adds ? 1 : 0);
      case ConvolutionTask::Result::weights:
        return choose<cudnnConvolutionBwdFilterAlgoPerf_t>(
            api_.cudnnGetConvolutionBackwardFilterAlgorithm_v7, api_.cudnnGetConvolutionBackwardFilterWorkspaceSize,
            api_.cudnnConvolutionBackwardFilter, in, out, all->convolution, filters, 1);
    }
    return std::nullopt;
  }

 private:
  template <class Descriptor>
  struct Operand {
    std::shared_ptr<Descriptor> descriptor;
    Address address;
  };

  /// The three computations have functions of one pattern: two operands, the convolution, and the result.
  /// Takes the best-ranked algorithm that repeats exactly, keeps to the precision and needs little room.
  template <class Candidate>
  std::optional<LibraryKernel> choose(const auto& rank, const auto& measure, const auto& compute, const auto& first,
                                      const auto& second, const std::shared_ptr<cudnnConvolutionStruct>& convolution,
                                      const auto& result, float beta) const {
    constexpr std::size_t kLargestWorkspace = std::size_t{256} << 20;
    std::array<Candidate, 32> candidates{};
    int count = 0;
    if (rank(handle_.get(), first.descriptor.get(), second.descriptor.get(), convolution.get(), result.descriptor.get(),
             static_cast<int>(candidates.size()), &count, candidates.data()) != CUDNN_STATUS_SUCCESS)
      return std::nullopt;
    for (const Candidate& candidate : std::span(candidates).first(count)) {
      const bool rounds =
          candidate.mathType == CUDNN_TENSOR_OP_MATH || candidate.mathType == CUDNN_TENSOR_OP_MATH_ALLOW_CONVERSION;
      if (candidate.status != CUDNN_STATUS_SUCCESS || candidate.determinism != CUDNN_DETERMINISTIC ||
          (rounds && precision_ == Precision::fp32))
        continue;
      std::size_t bytes = 0;
      if (measure(handle_.get(), first.descriptor.get(), second.descriptor.get(), convolution.get(),
                  result.descriptor.get(), candidate.algo, &bytes) != CUDNN_STATUS_SUCCESS ||
          bytes > kLargestWorkspace)
        continue;
      return LibraryKernel{
          static_cast<Index>(divide_up(bytes, sizeof(float))), [=, this, algorithm = candidate.algo](Address scratch) {
            const float alpha = 1;
            api_.call(compute, handle_.get(), &alpha, first.descriptor.get(), pointer_to(first.address),
                      second.descriptor.get(), pointer_to(second.address), convolution.get(), algorithm,
                      pointer_to(scratch), bytes, &beta, result.descriptor.get(), pointer_to(result.address));
          }};
    }
    return std::nullopt;
  }

  CudnnApi api_;
  Precision precision_;
  std::shared_ptr<cudnnContext> handle_;
};

}  // namespace

void CudnnApi::check(const char* call, cudnnStatus_t status) const {
  if (status != CUDNN_STATUS_SUCCESS) fail("CUDA: {} failed with {}", call, cudnnGetErrorString(status));
}

std::optional<Descriptors> describe_for_cudnn(const CudnnApi& api, const ConvolutionTask& task, Precision precision) {
  if (!suits_cudnn(task)) return std::nullopt;
  const auto& [y, x] = task.window;
  Descriptors all = {describe_tensor(api, task.in), describe_tensor(api, task.out),
                     make_descriptor(api, api.cudnnCreateFilterDescriptor, api.cudnnDestroyFilterDescriptor),
                     make_descriptor(api, api.cudnnCreateConvolutionDescriptor, api.cudnnDestroyConvolutionDescriptor)};
  api.call(api.cudnnSetFilter4dDescriptor, all.filters.get(), CUDNN_DATA_FLOAT, CUDNN_TENSOR_NCHW,
           task.out.shape.channels, task.in.shape.channels / task.groups, y.size, x.size);
  api.call(api.cudnnSetConvolution2dDescriptor, all.convolution.get(), y.before, x.before, y.stride, x.stride,
           y.dilation, x.dilation, CUDNN_CROSS_CORRELATION, CUDNN_DATA_FLOAT);
  api.call(api.cudnnSetConvolutionGroupCount, all.convolution.get(), task.groups);
  // cuDNN's default allows TF32, so true float32 has to be asked for.
  api.call(api.cudnnSetConvolutionMathType, all.convolution.get(),
           precision == Precision::fp16   ? CUDNN_TENSOR_OP_MATH_ALLOW_CONVERSION
           : precision == Precision::tf32 ? CUDNN_TENSOR_OP_MATH
                                          : CUDNN_FMA_MATH);
  return all;
}

Convolver open_cudnn(const Context& context, CUstream stream, Precision precision) {
  try {
    return [cudnn = std::make_shared<Cudnn>(context, stream, precision)](const ConvolutionTask& task) {
      return cudnn->prepare(task);
    };
  } catch (const Error&) {
    return {};
  }
}

}  // namespace darkling::gpu::cuda

#else

namespace darkling::gpu::cuda {
Convolver open_cudnn(const Context& /*context*/, CUstream /*stream*/, Precision /*precision*/) { return {}; }
}  // namespace darkling::gpu::cuda

#endif

// Convolutions by cuDNN, and the choice among its algorithms.
#include "devices/gpu/cuda/libraries.hpp"

#if __has_include(<cudnn.h>)

#include <cstring>
#include <deque>
#include <limits>

#include "devices/gpu/cuda/cudnn_descriptors.hpp"
#include "platform/cached_file.hpp"
#include "platform/machine.hpp"

namespace darkling::gpu::cuda {
namespace {

template <class Object>
std::shared_ptr<Object> make_descriptor(const CudnnApi& api, const auto& create,
                                        const Imported<cudnnStatus_t(Object*)>& destroy) {
  Object* object = nullptr;
  api.call(create, &object);
  return {object, destroy.function};
}

cudnnDataType_t type_of(const Tensor& tensor) {
  return !tensor.is_16_bit()                  ? CUDNN_DATA_FLOAT
         : tensor.storage == Storage::float16 ? CUDNN_DATA_HALF
                                              : CUDNN_DATA_BFLOAT16;
}

std::shared_ptr<cudnnTensorStruct> describe_tensor(const CudnnApi& api, const Tensor& tensor) {
  auto descriptor = make_descriptor(api, api.cudnnCreateTensorDescriptor, api.cudnnDestroyTensorDescriptor);
  const Shape shape = tensor.shape;
  // One row has no gaps, and more algorithms take a tensor that has none.
  const Index stride = tensor.rows == 1 ? shape.size() : tensor.stride;
  api.call(api.cudnnSetTensor4dDescriptorEx, descriptor.get(), type_of(tensor), tensor.rows, shape.channels,
           shape.height, shape.width, static_cast<int>(stride), static_cast<int>(tensor.channel_step()),
           shape.width * tensor.pixel_step, tensor.pixel_step);
  return descriptor;
}

bool suits_cudnn(const ConvolutionTask& task) {
  constexpr Index kAlignment = 16 / sizeof(float);
  const auto suits = [](const Tensor& tensor) {
    return tensor.start.offset % kAlignment == 0 && tensor.rows * tensor.stride <= std::numeric_limits<int>::max();
  };
  // It pads both ends alike, which serves whenever the same windows result.
  const auto pads_evenly = [](WindowAxis slide, int inputs, int outputs) {
    slide.after = slide.before;
    return slide.before >= 0 && slide.outputs(inputs) == outputs;
  };
  return suits(task.in) && suits(task.out) && pads_evenly(task.window.y, task.in.shape.height, task.out.shape.height) &&
         pads_evenly(task.window.x, task.in.shape.width, task.out.shape.width);
}

/// Nothing has been computed then, so another algorithm may be tried. cuDNN 9 has a thousand codes for it.
bool is_refusal(cudnnStatus_t status) {
  return status == CUDNN_STATUS_NOT_SUPPORTED ||
         (CUDNN_MAJOR >= 9 && status / 1000 == CUDNN_STATUS_NOT_SUPPORTED / 1000);
}

std::string key_of(const ConvolutionTask& task) {
  std::string key =
      fmt::format(" {} {} {}", static_cast<int>(task.result), static_cast<int>(task.precision), task.groups);
  for (const Tensor& tensor : {task.in, task.out})
    key += fmt::format(" {}x{}x{}x{}/{}", tensor.rows, tensor.shape.channels, tensor.shape.height, tensor.shape.width,
                       tensor.stride);
  for (const WindowAxis& slide : {task.window.y, task.window.x})
    key += fmt::format(" {},{},{},{}", slide.size, slide.stride, slide.dilation, slide.before);
  return key;
}

/// The candidates that `find` gives, or gave in an earlier run.
auto cached(const std::string& key, const auto& find) {
  const CachedFile file("kernels", key);
  decltype(find()) all;
  if (const std::optional<std::string> bytes = file.load(); bytes && !bytes->empty()) {
    all.resize(bytes->size() / sizeof(all[0]));
    std::memcpy(all.data(), bytes->data(), all.size() * sizeof(all[0]));
  } else {
    all = find();
    file.save({reinterpret_cast<const char*>(all.data()), all.size() * sizeof(all[0])});
  }
  return all;
}

void require_support(const CudnnApi& cudnn, const Context& context) {
  constexpr std::size_t kFirstFromTuring = 91100;
  const std::size_t version = cudnn.cudnnGetVersion();
  if (const int architecture = context.api.architecture(context.device);
      architecture < kTuring && version >= kFirstFromTuring)
    fail("cuDNN {}.{} does not support sm_{}; install 9.10", version / 10000, version / 100 % 100, architecture);
  const auto needed = static_cast<int>(cudnn.cudnnGetCudartVersion() / 1000);
  if (const int newest = context.api.newest_toolkit(context.device); needed > newest)
    fail("{} is for CUDA {}, but this card and driver need one for CUDA {}", cudnn.library.path(), needed, newest);
}

class Cudnn {
 public:
  Cudnn(const Context& context, CUstream stream, Fallbacks& fallbacks) : fallbacks_(fallbacks) {
    require_support(api_, context);
    if (environment("DARKLING_TUNE_CUDNN"))
      tuned_for_ =
          fmt::format("{}, cuDNN {}", context.api.describe(context.device).info.description, api_.cudnnGetVersion());
    cudnnHandle_t handle = nullptr;
    api_.call(api_.cudnnCreate, &handle);
    handle_ = context.own(handle, api_.cudnnDestroy);
    api_.call(api_.cudnnSetStream, handle, stream);
  }

  std::optional<LibraryKernel> prepare(const ConvolutionTask& task) {
    if (has_failed_) return std::nullopt;
    const std::optional<Descriptors> all = describe_for_cudnn(api_, task);
    if (!all) {
      fallbacks_.add(
          "cuDNN does not take uneven padding or views that are not aligned, so those convolutions use im2col");
      return std::nullopt;
    }
    const Operand<cudnnTensorStruct> in = {all->in, task.in.start};
    const Operand<cudnnTensorStruct> out = {all->out, task.out.start};
    const Operand<cudnnFilterStruct> filters = {all->filters, task.weights};
    switch (task.result) {
      case ConvolutionTask::Result::out:
        return choose<cudnnConvolutionFwdAlgoPerf_t>(
            task, api_.cudnnGetConvolutionForwardAlgorithm_v7, api_.cudnnFindConvolutionForwardAlgorithm,
            api_.cudnnGetConvolutionForwardWorkspaceSize, api_.cudnnConvolutionForward, in, filters, all->convolution,
            out, 0);
      case ConvolutionTask::Result::in:
        return choose<cudnnConvolutionBwdDataAlgoPerf_t>(
            task, api_.cudnnGetConvolutionBackwardDataAlgorithm_v7, api_.cudnnFindConvolutionBackwardDataAlgorithm,
            api_.cudnnGetConvolutionBackwardDataWorkspaceSize, api_.cudnnConvolutionBackwardData, filters, out,
            all->convolution, in, task.in.adds ? 1 : 0);
      case ConvolutionTask::Result::weights:
        return choose<cudnnConvolutionBwdFilterAlgoPerf_t>(
            task, api_.cudnnGetConvolutionBackwardFilterAlgorithm_v7, api_.cudnnFindConvolutionBackwardFilterAlgorithm,
            api_.cudnnGetConvolutionBackwardFilterWorkspaceSize, api_.cudnnConvolutionBackwardFilter, in, out,
            all->convolution, filters, task.in.is_16_bit() ? 0 : 1);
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
  /// Keeps, in their rank, the algorithms that keep to the precision, need little room and, unless they are timed,
  /// repeat exactly.
  template <class Candidate>
  std::optional<LibraryKernel> choose(const ConvolutionTask& task, const auto& guess, const auto& time,
                                      const auto& measure, const auto& compute, const auto& first, const auto& second,
                                      const std::shared_ptr<cudnnConvolutionStruct>& convolution, const auto& result,
                                      float beta) {
    constexpr std::size_t kLargestWorkspace = std::size_t{256} << 20;
    const auto rank = [&](const auto& function) {
      constexpr int kMostCandidates = 32;
      std::vector<Candidate> all(kMostCandidates);
      int count = 0;
      const cudnnStatus_t status =
          function(handle_.get(), first.descriptor.get(), second.descriptor.get(), convolution.get(),
                   result.descriptor.get(), kMostCandidates, &count, all.data());
      all.resize(status == CUDNN_STATUS_SUCCESS ? count : 0);
      return all;
    };
    std::vector<Candidate> ranked =
        tuned_for_ ? cached(*tuned_for_ + key_of(task), [&] { return rank(time); }) : rank(guess);
    const Precision precision = task.precision;
    // A candidate is an algorithm together with its kind of arithmetic. The default kind would allow TF32.
    const auto select = [this, convolution, precision](const Candidate& candidate) {
      api_.call(api_.cudnnSetConvolutionMathType, convolution.get(),
                precision == Precision::fp32 ? CUDNN_FMA_MATH : candidate.mathType);
    };
    const auto usable = std::make_shared<std::deque<Candidate>>();
    for (Candidate& candidate : ranked) {
      const bool rounds =
          candidate.mathType == CUDNN_TENSOR_OP_MATH || candidate.mathType == CUDNN_TENSOR_OP_MATH_ALLOW_CONVERSION;
      if (candidate.status != CUDNN_STATUS_SUCCESS || (candidate.determinism != CUDNN_DETERMINISTIC && !tuned_for_) ||
          (rounds && precision == Precision::fp32))
        continue;
      select(candidate);
      // Those in reserve must make do with the room of the first.
      if (measure(handle_.get(), first.descriptor.get(), second.descriptor.get(), convolution.get(),
                  result.descriptor.get(), candidate.algo, &candidate.memory) == CUDNN_STATUS_SUCCESS &&
          candidate.memory <= (usable->empty() ? kLargestWorkspace : usable->front().memory))
        usable->push_back(candidate);
    }
    if (usable->empty()) {
      fallbacks_.add("cuDNN has no suitable algorithm for some convolutions, so those use im2col");
      return std::nullopt;
    }

    select(usable->front());
    return LibraryKernel{
        static_cast<Index>(divide_up(usable->front().memory, sizeof(float))), [=, this](Address scratch) {
          const float alpha = 1;
          while (true) {
            const cudnnStatus_t status = compute(
                handle_.get(), &alpha, first.descriptor.get(), pointer_to(first.address), second.descriptor.get(),
                pointer_to(second.address), convolution.get(), usable->front().algo, pointer_to(scratch),
                usable->front().memory, &beta, result.descriptor.get(), pointer_to(result.address));
            if (status == CUDNN_STATUS_SUCCESS) return;
            if (!is_refusal(status) || usable->size() == 1) give_up(compute.name, status);
            fallbacks_.add("cuDNN refused an algorithm that it had ranked first, so the next one runs");
            usable->pop_front();
            select(usable->front());
          }
        }};
  }

  [[noreturn]] void give_up(const char* call, cudnnStatus_t status) {
    const std::string failure = fmt::format("CUDA: {} failed with {}", call, api_.cudnnGetErrorString(status));
    has_failed_ = true;
    fallbacks_.add("convolutions use im2col, which is slower than cuDNN: " + failure);
    throw LibraryFailure(failure + "; DARKLING_NO_CUDNN=1 does without cuDNN");
  }

  CudnnApi api_;
  bool has_failed_ = false;
  std::optional<std::string> tuned_for_;  // The GPU and the library, if candidates are to be timed.
  Fallbacks& fallbacks_;
  std::shared_ptr<cudnnContext> handle_;
};

}  // namespace

std::optional<Descriptors> describe_for_cudnn(const CudnnApi& api, const ConvolutionTask& task) {
  if (!suits_cudnn(task)) return std::nullopt;
  const auto& [y, x] = task.window;
  Descriptors all = {describe_tensor(api, task.in), describe_tensor(api, task.out),
                     make_descriptor(api, api.cudnnCreateFilterDescriptor, api.cudnnDestroyFilterDescriptor),
                     make_descriptor(api, api.cudnnCreateConvolutionDescriptor, api.cudnnDestroyConvolutionDescriptor)};
  api.call(api.cudnnSetFilter4dDescriptor, all.filters.get(), type_of(task.in),
           task.in.is_16_bit() ? CUDNN_TENSOR_NHWC : CUDNN_TENSOR_NCHW, task.out.shape.channels,
           task.in.shape.channels / task.groups, y.size, x.size);
  api.call(api.cudnnSetConvolution2dDescriptor, all.convolution.get(), y.before, x.before, y.stride, x.stride,
           y.dilation, x.dilation, CUDNN_CROSS_CORRELATION, CUDNN_DATA_FLOAT);
  api.call(api.cudnnSetConvolutionGroupCount, all.convolution.get(), task.groups);
  // cuDNN's default allows TF32, so true float32 has to be asked for.
  api.call(api.cudnnSetConvolutionMathType, all.convolution.get(),
           task.precision == Precision::fp32 ? CUDNN_FMA_MATH : CUDNN_TENSOR_OP_MATH);
  return all;
}

std::size_t cudnn_version() { return CudnnApi().cudnnGetVersion(); }

Convolver open_cudnn(const Context& context, CUstream stream, Fallbacks& fallbacks) {
  return [cudnn = std::make_shared<Cudnn>(context, stream, fallbacks)](const ConvolutionTask& task) {
    return cudnn->prepare(task);
  };
}

}  // namespace darkling::gpu::cuda

#else

namespace darkling::gpu::cuda {

std::size_t cudnn_version() { return 0; }

Convolver open_cudnn(const Context& /*context*/, CUstream /*stream*/, Fallbacks& /*fallbacks*/) {
  fail("this Darkling was built without cuDNN");
}

}  // namespace darkling::gpu::cuda

#endif

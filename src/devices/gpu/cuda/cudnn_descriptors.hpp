// A convolution as cuDNN describes it. None of this needs a GPU.
#pragma once

#include <cudnn.h>

#include "devices/gpu/cuda/context.hpp"

namespace darkling::gpu::cuda {

struct CudnnApi {
  SharedLibrary library = load_toolkit_library("cudnn", CUDNN_MAJOR);
  DARKLING_IMPORT(library, cudnnGetErrorString);
  DARKLING_IMPORT(library, cudnnGetVersion);
  DARKLING_IMPORT(library, cudnnGetCudartVersion);
  DARKLING_IMPORT(library, cudnnCreate);
  DARKLING_IMPORT(library, cudnnDestroy);
  DARKLING_IMPORT(library, cudnnSetStream);
  DARKLING_IMPORT(library, cudnnCreateTensorDescriptor);
  DARKLING_IMPORT(library, cudnnDestroyTensorDescriptor);
  DARKLING_IMPORT(library, cudnnSetTensor4dDescriptorEx);
  DARKLING_IMPORT(library, cudnnCreateFilterDescriptor);
  DARKLING_IMPORT(library, cudnnDestroyFilterDescriptor);
  DARKLING_IMPORT(library, cudnnSetFilter4dDescriptor);
  DARKLING_IMPORT(library, cudnnCreateConvolutionDescriptor);
  DARKLING_IMPORT(library, cudnnDestroyConvolutionDescriptor);
  DARKLING_IMPORT(library, cudnnSetConvolution2dDescriptor);
  DARKLING_IMPORT(library, cudnnSetConvolutionGroupCount);
  DARKLING_IMPORT(library, cudnnSetConvolutionMathType);
  DARKLING_IMPORT(library, cudnnGetConvolution2dForwardOutputDim);
  DARKLING_IMPORT(library, cudnnGetConvolutionForwardAlgorithm_v7);
  DARKLING_IMPORT(library, cudnnGetConvolutionBackwardDataAlgorithm_v7);
  DARKLING_IMPORT(library, cudnnGetConvolutionBackwardFilterAlgorithm_v7);
  DARKLING_IMPORT(library, cudnnFindConvolutionForwardAlgorithm);
  DARKLING_IMPORT(library, cudnnFindConvolutionBackwardDataAlgorithm);
  DARKLING_IMPORT(library, cudnnFindConvolutionBackwardFilterAlgorithm);
  DARKLING_IMPORT(library, cudnnGetConvolutionForwardWorkspaceSize);
  DARKLING_IMPORT(library, cudnnGetConvolutionBackwardDataWorkspaceSize);
  DARKLING_IMPORT(library, cudnnGetConvolutionBackwardFilterWorkspaceSize);
  DARKLING_IMPORT(library, cudnnConvolutionForward);
  DARKLING_IMPORT(library, cudnnConvolutionBackwardData);
  DARKLING_IMPORT(library, cudnnConvolutionBackwardFilter);

  void call(const auto& function, auto... args) const {
    if (const cudnnStatus_t status = function(args...); status != CUDNN_STATUS_SUCCESS)
      fail("CUDA: {} failed with {}", function.name, cudnnGetErrorString(status));
  }
};

struct Descriptors {
  std::shared_ptr<cudnnTensorStruct> in;
  std::shared_ptr<cudnnTensorStruct> out;
  std::shared_ptr<cudnnFilterStruct> filters;
  std::shared_ptr<cudnnConvolutionStruct> convolution;
};

/// Nothing if cuDNN cannot express the task: uneven padding, a view that is not aligned, or 2^31 values.
std::optional<Descriptors> describe_for_cudnn(const CudnnApi& api, const ConvolutionTask& task);

}  // namespace darkling::gpu::cuda

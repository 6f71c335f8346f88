// The ways to compute a convolution, and the rules that choose among them. The rules measure nothing.
#pragma once

#include <string>

#include "devices/cpu/conv/bands.hpp"
#include "devices/cpu/conv/filters.hpp"

namespace darkling::cpu {

/// Whether the filters may change between runs.
enum class FilterUse { fixed, changing };

struct ConvolutionMethod {
  std::string name;
  ScratchSize scratch;
  std::function<void(Workspace&, const View& in, const Epilogue&, const View& out)> run;
  /// Only for the methods that can be part of a Chain.
  BandFunction run_band = {};
  /// To be called after changing filters have changed.
  std::function<void(ThreadPool&)> refresh = [](ThreadPool&) {};
};

/// Adds a micro-batch to the gradients of a convolution's weights, which are in a FilterLayout.
struct FilterGradientMethod {
  std::string name;
  ScratchSize scratch;
  std::function<void(Workspace&, const View& in, const View& gradient, float* filter_gradients)> run;
};

/// The Winograd method that beats the direct one for a shape, or null. With quantized filters it must also be exact.
const WinogradKernels* choose_winograd(const ConvolutionShape& shape, const Kernels& kernels, FilterUse use,
                                       const QuantizedFilters* quantized = nullptr);
/// For the name of a method.
std::string name_suffix(Element factors);

/// Whether a method's transformed filters are stored. If not, they are transformed in cache for each block of tiles.
bool caches_filters(const WinogradKernels& method, const ConvolutionShape& shape, FilterUse use);
/// Enough tiles to make light of that transform.
inline constexpr Index kTilesPerTransform = 64;

ConvolutionMethod make_band_method(Processor& processor, const ConvolutionShape& shape, FilterSource filters,
                                   FilterUse use);
ConvolutionMethod make_convolution(Processor& processor, const ConvolutionShape& shape, FilterSource filters,
                                   FilterUse use);
FilterGradientMethod make_filter_gradients(const Kernels& kernels, const ConvolutionShape& shape);

/// The backward data of cuDNN and oneDNN: it runs on the output's gradient, and gives the input's. With
/// that as its residual, it adds to it. It needs a refresh before its first run.
ConvolutionMethod make_input_gradients(Processor& processor, const ConvolutionShape& shape,
                                       const SharedFilters& filters);

/// The method that divides bands among the threads.
ConvolutionMethod in_bands(std::string name, const ConvolutionShape& shape, ScratchSize scratch,
                           const BandFunction& run_band);

// The methods themselves.
ConvolutionMethod make_direct(Processor& processor, const ConvolutionShape& shape, FilterSource filters, FilterUse use);
bool is_stem(const ConvolutionShape& shape);
ConvolutionMethod make_stem(const Kernels& kernels, const ConvolutionShape& shape, SharedFilters filters);
ConvolutionMethod make_depthwise(const ConvolutionShape& shape, SharedFilters filters);
/// Given an output of half the size, it stores the maxima of 2x2 blocks.
ConvolutionMethod make_winograd(Processor& processor, const WinogradKernels& method, const ConvolutionShape& shape,
                                FilterSource filters, FilterUse use);

FilterGradientMethod make_direct_gradients(const Kernels& kernels, const ConvolutionShape& shape);
FilterGradientMethod make_depthwise_gradients(const Kernels& kernels, const ConvolutionShape& shape);
FilterGradientMethod make_winograd_gradients(const Kernels& kernels, const WinogradKernels& method,
                                             const ConvolutionShape& shape);

}  // namespace darkling::cpu

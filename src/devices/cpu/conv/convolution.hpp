// The ways to compute a convolution, and the rules that choose among them. The rules measure nothing.
#pragma once

#include <memory>
#include <string>

#include "devices/cpu/conv/filters.hpp"

namespace darkling::cpu {

/// Whether the filters may change between runs.
enum class FilterUse { fixed, changing };

class ConvolutionMethod {
 public:
  virtual ~ConvolutionMethod() = default;

  virtual std::string name() const = 0;
  virtual ScratchSize scratch() const = 0;
  /// To be called after changing filters have changed.
  virtual void refresh(ThreadPool& /*threads*/) {}
  virtual void run(Workspace& workspace, const View& in, const Epilogue& epilogue, const View& out) const = 0;
};

/// A method that can also make a few rows on one thread, and so be part of a Chain.
class BandMethod : public ConvolutionMethod {
 public:
  explicit BandMethod(const Window& window) : window_(window) {}

  /// Divides `run_band` among the threads.
  void run(Workspace& workspace, const View& in, const Epilogue& epilogue, const View& out) const override;
  /// `in` and `out` are rows of one image, and `window` has the padding that lines them up.
  virtual void run_band(const Workspace& workspace, Scratch scratch, const Window& window, const View& in,
                        const Epilogue& epilogue, const View& out) const = 0;

 protected:
  Window window_;
};

/// Adds a micro-batch to the gradients of a convolution's weights, which are in a FilterLayout.
class FilterGradientMethod {
 public:
  virtual ~FilterGradientMethod() = default;

  virtual std::string name() const = 0;
  virtual ScratchSize scratch() const = 0;
  virtual void run(Workspace& workspace, const View& in, const View& gradient, float* filter_gradients) const = 0;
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

std::unique_ptr<BandMethod> make_band_method(Processor& processor, const ConvolutionShape& shape, FilterSource filters,
                                             FilterUse use);
std::unique_ptr<ConvolutionMethod> make_convolution(Processor& processor, const ConvolutionShape& shape,
                                                    FilterSource filters, FilterUse use);
std::unique_ptr<FilterGradientMethod> make_filter_gradients(const Kernels& kernels, const ConvolutionShape& shape);

// The methods themselves.
std::unique_ptr<BandMethod> make_direct(Processor& processor, const ConvolutionShape& shape, FilterSource filters,
                                        FilterUse use);
bool is_stem(const ConvolutionShape& shape);
std::unique_ptr<BandMethod> make_stem(const Kernels& kernels, const ConvolutionShape& shape, SharedFilters filters);
std::unique_ptr<BandMethod> make_depthwise(const ConvolutionShape& shape, SharedFilters filters);
/// Given an output of half the size, it stores the maxima of 2x2 blocks.
std::unique_ptr<ConvolutionMethod> make_winograd(Processor& processor, const WinogradKernels& method,
                                                 const ConvolutionShape& shape, FilterSource filters, FilterUse use);

std::unique_ptr<FilterGradientMethod> make_direct_gradients(const Kernels& kernels, const ConvolutionShape& shape);
std::unique_ptr<FilterGradientMethod> make_depthwise_gradients(const Kernels& kernels, const ConvolutionShape& shape);
std::unique_ptr<FilterGradientMethod> make_winograd_gradients(const Kernels& kernels, const WinogradKernels& method,
                                                              const ConvolutionShape& shape);

}  // namespace darkling::cpu

#include "devices/cpu/convolution.hpp"

namespace darkling::cpu {

const WinogradKernels* choose_winograd(const ConvolutionShape& shape, const Kernels& kernels) {
  for (const WinogradKernels& method : kernels.winograd) {
    const auto fits = [&](const Slide& slide) {
      return slide.size == 3 && slide.dilation == 1 && slide.stride == method.stride;
    };
    if (shape.groups > 1 || !fits(shape.window.y) || !fits(shape.window.x)) continue;

    // Costs in vector multiply-adds. The constants are the measured prices of one point of each transform.
    constexpr double kInputTransform = 7;
    constexpr double kOutputTransform = 6;
    constexpr double kFilterTransform = 3;
    const double tiles =
        1.0 * shape.batch * divide_up(shape.out.height, method.tile) * divide_up(shape.out.width, method.tile);
    const double in_vectors = divide_up(shape.in.channels, kernels.lanes);
    const double out_vectors = divide_up(shape.out.channels, kernels.lanes);
    const double product = shape.in.channels * out_vectors;
    const double per_point =
        tiles * (product + kInputTransform * in_vectors + kOutputTransform * out_vectors) + kFilterTransform * product;
    if (method.points * per_point < static_cast<double>(shape.out_pixels()) * shape.window.taps() * product)
      return &method;
  }
  return nullptr;
}

std::unique_ptr<BandMethod> make_band_method(Processor& processor, const ConvolutionShape& shape,
                                             SharedFilters filters) {
  return shape.is_depthwise() ? make_depthwise(shape, std::move(filters))
                              : make_direct(processor, shape, std::move(filters));
}

std::unique_ptr<ConvolutionMethod> make_convolution(Processor& processor, const ConvolutionShape& shape,
                                                    SharedFilters filters, FilterUse use) {
  if (const WinogradKernels* method = choose_winograd(shape, processor.kernels)) {
    return make_winograd(processor, *method, shape, std::move(filters), use);
  }
  return make_band_method(processor, shape, std::move(filters));
}

std::unique_ptr<FilterDeltaMethod> make_filter_deltas(const Kernels& kernels, const ConvolutionShape& shape) {
  if (const WinogradKernels* method = choose_winograd(shape, kernels))
    return make_winograd_deltas(kernels, *method, shape);
  return shape.is_depthwise() ? make_depthwise_deltas(kernels, shape) : make_direct_deltas(kernels, shape);
}

}  // namespace darkling::cpu

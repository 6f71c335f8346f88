// Winograd's methods in float32, forward and backward.
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "devices/cpu/kernels/winograd.cpp"
#include <hwy/foreach_target.h>

#include "devices/cpu/kernels/winograd_tiles-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace darkling::cpu::HWY_NAMESPACE {
namespace {

template <class Method>
void transform_gradient(const View& gradient, const Tiles& tiles, const PointMatrices& to) {
  transform_squares<FloatInputs, Method::kOutputs, Method::kPoints, Method::output_adjoint>(gradient, Method::kOutputs,
                                                                                            0, 0, tiles, to);
}

template <class Method>
void filters_adjoint(const PointMatrices& from, const FilterTaps& filters) {
  const Index tap_stride = filters.tap_stride;
  const Index point_stride = from.point_stride;
  for_each_filter_vector(filters, from, [=](float* taps, const float* points) DARKLING_INLINE {
    transform_square<Vector, Method::kPoints, kTaps, Method::filter_adjoint>(
        columns_of<Method::kPoints>(points, Method::kPoints * point_stride, point_stride),
        [&](int /*row*/, const Vector* values) DARKLING_INLINE {
          DARKLING_UNROLL
          for (int j = 0; j < kTaps; ++j, taps += tap_stride) store(load(taps) + values[j], taps);
        });
  });
}

template <class Method>
WinogradKernels kernels_of() {
  return {Element::float32,
          Method::kStride,
          Method::kOutputs,
          square(Method::kPoints),
          0,
          transform_filters<Method>,
          transform_input<Method, FloatInputs>,
          transform_output<Method, FloatSums>,
          transform_input<Method, FloatInputs>,
          transform_gradient<Method>,
          filters_adjoint<Method>};
}

}  // namespace

WinogradFamily winograd_kernels() { return {kernels_of<F4x3>(), kernels_of<F2x3>(), kernels_of<StridedF4x3>()}; }

}  // namespace darkling::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

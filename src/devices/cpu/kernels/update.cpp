// The optimiser's loops. The compiler vectorises them for each instruction set, so the rule is written only once.
#include "runtime/update_rule.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "devices/cpu/kernels/update.cpp"
#include <hwy/foreach_target.h>

#include "devices/cpu/kernels/vectors-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace darkling::cpu::HWY_NAMESPACE {
namespace {

HWY_FLATTEN void update(const UpdateRule& shared_rule, const UpdateArrays& arrays) {
  const UpdateRule rule = shared_rule;
  const auto [size, values, gradients, velocity, second_moment, average] = arrays;
  if (second_moment != nullptr) {
    for (Index i = 0; i < size; ++i) rule.adam(values[i], gradients[i], velocity[i], second_moment[i]);
  } else {
    for (Index i = 0; i < size; ++i) rule.sgd(values[i], gradients[i], velocity[i]);
  }
  std::fill_n(gradients, size, 0.0f);
  for (Index i = 0; average != nullptr && i < size; ++i) rule.ema(average[i], values[i]);
}

}  // namespace

UpdateKernels update_kernels() { return {update}; }

}  // namespace darkling::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

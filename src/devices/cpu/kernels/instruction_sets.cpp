// Finds the instruction sets that this processor has, and dispatches to the kernels that were compiled for one.
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "devices/cpu/kernels/instruction_sets.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

#include "devices/cpu/kernels/kernels.hpp"
#include "platform/processor.hpp"

namespace darkling::cpu::HWY_NAMESPACE {

// One from each of the other files here.
GemmKernels gemm_kernels();
WindowKernels window_kernels();
PixelKernels pixel_kernels();
InferenceKernels inference_kernels();
UpdateKernels update_kernels();
LowPrecisionKernels low_precision_kernels(Extensions extensions);
WinogradFamily winograd_kernels();
WinogradFamily low_precision_winograd(const WinogradFamily& floats);

Kernels all_kernels(Extensions extensions) {
  Kernels all = {gemm_kernels(),      window_kernels(), pixel_kernels(),
                 inference_kernels(), update_kernels(), low_precision_kernels(extensions),
                 winograd_kernels()};
  for (const WinogradKernels& method : low_precision_winograd(all.winograd)) {
    if (all.has(method.factors)) all.winograd.push_back(method);
  }
  return all;
}

}  // namespace darkling::cpu::HWY_NAMESPACE

#if HWY_ONCE
namespace darkling::cpu {

Kernels kernels_for([[maybe_unused]] InstructionSet set, Extensions extensions) {
#if HWY_ARCH_X86 && !defined(HWY_COMPILE_ONLY_STATIC)
  if (set == InstructionSet::avx512) return N_AVX3::all_kernels(extensions);
  if (set == InstructionSet::avx2) return N_AVX2::all_kernels(extensions);
#endif
  return HWY_STATIC_DISPATCH(all_kernels)(extensions);
}

// Highway can tell this too, but only from its library, whose loading spends milliseconds on calibrating a timer.
std::vector<InstructionSet> usable_instruction_sets() {
  std::vector<InstructionSet> sets = {InstructionSet::baseline};
  const ProcessorFacts facts = processor_facts();
  if (facts.has_avx2) sets.push_back(InstructionSet::avx2);
  if (facts.has_avx512) sets.push_back(InstructionSet::avx512);
  return sets;
}

Extensions extensions_of(InstructionSet set) {
  const ProcessorFacts facts = processor_facts();
  if (set == InstructionSet::avx512) return {facts.has_avx512_vnni, facts.has_bfloat16};
  return {set == InstructionSet::avx2 ? facts.has_avx_vnni : facts.has_arm_dot_products};
}

std::string_view name_of(InstructionSet set) {
  switch (set) {
    case InstructionSet::avx512: return "avx512";
    case InstructionSet::avx2: return "avx2";
    case InstructionSet::baseline: break;
  }
  return HWY_ARCH_ARM_A64 != 0 ? "neon" : "portable";
}

}  // namespace darkling::cpu
#endif

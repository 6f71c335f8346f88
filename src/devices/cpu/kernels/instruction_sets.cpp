#include <hwy/detect_targets.h>

#include "devices/cpu/kernels/kernels.hpp"
#include "platform/processor.hpp"

namespace darkling::cpu {

// Highway can tell this too, but only from its library, whose loading spends milliseconds on calibrating a timer.
std::vector<InstructionSet> usable_instruction_sets() {
  std::vector<InstructionSet> sets = {InstructionSet::baseline};
  const ProcessorFacts facts = processor_facts();
  if (facts.has_avx2) sets.push_back(InstructionSet::avx2);
  if (facts.has_avx512) sets.push_back(InstructionSet::avx512);
  return sets;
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

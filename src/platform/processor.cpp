#include "platform/processor.hpp"

#include <cpuinfo.h>
#if defined(_M_X64) && defined(_MSC_VER)
#include <intrin.h>
#elif defined(__x86_64__)
#include <cpuid.h>
#endif

#include <array>

namespace darkling {
namespace {

bool reports_avx_vnni() {
  std::array<int, 4> words{};
#if defined(_M_X64) && defined(_MSC_VER)
  __cpuidex(words.data(), 7, 1);
#elif defined(__x86_64__)
  __cpuid_count(7, 1, words[0], words[1], words[2], words[3]);
#endif
  return (words[0] & 1 << 4) != 0;
}

}  // namespace

ProcessorFacts processor_facts() {
  ProcessorFacts facts;
  if (!cpuinfo_initialize()) return facts;
  if (const char* name = cpuinfo_get_package(0)->name; *name != '\0') facts.name = name;
  facts.has_avx2 = cpuinfo_has_x86_avx2() && cpuinfo_has_x86_fma3() && cpuinfo_has_x86_bmi2();
  facts.has_avx512 =
      facts.has_avx2 && cpuinfo_has_x86_avx512vl() && cpuinfo_has_x86_avx512dq() && cpuinfo_has_x86_avx512bw();
  // cpuinfo learnt of this only in 2023.
  facts.has_avx_vnni = facts.has_avx2 && reports_avx_vnni();
  facts.has_avx512_vnni = facts.has_avx512 && cpuinfo_has_x86_avx512vnni();
  facts.has_arm_dot_products = cpuinfo_has_arm_neon_dot();
  facts.has_bfloat16 = facts.has_avx512 && cpuinfo_has_x86_avx512bf16();
  facts.has_fast_bfloat16 = facts.has_bfloat16 && cpuinfo_get_core(0)->vendor == cpuinfo_vendor_amd;
  return facts;
}

}  // namespace darkling

#include "platform/processor.hpp"

#include <cpuinfo.h>
#include <sched.h>

#include <algorithm>
#include <set>

namespace darkling {

ProcessorFacts processor_facts() {
  ProcessorFacts facts;
  if (!cpuinfo_initialize()) return facts;
  if (const char* name = cpuinfo_get_package(0)->name; *name != '\0') facts.name = name;
  facts.has_avx2 = cpuinfo_has_x86_avx2() && cpuinfo_has_x86_fma3() && cpuinfo_has_x86_bmi2();
  facts.has_avx512 =
      facts.has_avx2 && cpuinfo_has_x86_avx512vl() && cpuinfo_has_x86_avx512dq() && cpuinfo_has_x86_avx512bw();
  return facts;
}

int physical_cores() {
  cpu_set_t allowed;
  if (sched_getaffinity(0, sizeof allowed, &allowed) != 0) return 1;
  if (!cpuinfo_initialize()) return CPU_COUNT(&allowed);
  std::set<const cpuinfo_core*> cores;
  for (std::uint32_t i = 0; i < cpuinfo_get_processors_count(); ++i) {
    const cpuinfo_processor& processor = *cpuinfo_get_processor(i);
    if (CPU_ISSET(processor.linux_id, &allowed)) cores.insert(processor.core);
  }
  return std::max(static_cast<int>(cores.size()), 1);
}

}  // namespace darkling

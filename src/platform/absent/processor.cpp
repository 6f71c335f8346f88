// For the engine-only build, which is cross-compiled without any library.
#include "platform/processor.hpp"

#include <sys/auxv.h>

namespace darkling {

ProcessorFacts processor_facts() {
#if defined(__aarch64__)
  return {.has_arm_dot_products = (getauxval(AT_HWCAP) & HWCAP_ASIMDDP) != 0};
#else
  return {};
#endif
}

}  // namespace darkling

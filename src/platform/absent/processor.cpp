// For the engine-only build, which is cross-compiled without any library.
#include "platform/processor.hpp"

namespace darkling {

ProcessorFacts processor_facts() { return {}; }
int physical_cores() { return 1; }

}  // namespace darkling

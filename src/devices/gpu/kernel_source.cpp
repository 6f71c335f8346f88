#include "devices/gpu/kernel_source.hpp"

#include "base/error.hpp"
#include "kernel_sources.hpp"

namespace darkling::gpu {

std::string kernel_source(Language language, int group) {
  std::string source = fmt::format("#define GROUP {}\n", group);
  source += language == Language::cuda ? kCudaPrelude : kOpenclPrelude;
  for (const char* file : kKernelFiles) source += file;
  return source;
}

}  // namespace darkling::gpu

// The kernels' source.
#pragma once

#include <string>

namespace darkling::gpu {

enum class Language { opencl, cuda };

std::string kernel_source(Language language, int group);

}  // namespace darkling::gpu

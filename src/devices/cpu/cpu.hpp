// Opens the CPU device.
#pragma once

#include "devices/cpu/kernels/kernels.hpp"
#include "runtime/backend.hpp"

namespace darkling::cpu {

/// With the best kernels that this processor runs.
std::unique_ptr<Backend> make_backend(int threads, Precision precision = Precision::fp32);
std::unique_ptr<Backend> make_backend(int threads, InstructionSet set, Extensions extensions = {},
                                      Precision precision = Precision::fp32);

}  // namespace darkling::cpu

#pragma once

#include "devices/cpu/kernels/kernels.hpp"
#include "runtime/backend.hpp"

namespace darkling::cpu {

std::unique_ptr<Backend> make_backend(int threads, InstructionSet set = usable_instruction_sets().back());

}  // namespace darkling::cpu

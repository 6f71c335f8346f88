// What the CPU's backend hands out: its two kinds of program, and its BLAS.
#pragma once

#include "devices/cpu/workspace.hpp"
#include "runtime/plan.hpp"

namespace darkling::cpu {

Plan plan_cpu_inference(const Kernels& kernels, const Graph& graph, const Request& request);
Plan plan_cpu_training(const Graph& graph, const Request& request);

std::unique_ptr<InferenceProgram> make_inference(Processor& processor, const Graph& graph,
                                                 std::span<const float> parameters, Plan plan);
std::unique_ptr<TrainingProgram> make_training(Processor& processor, const Graph& graph,
                                               std::span<const float> parameters, const Request& request);

/// gemm on the register tile. The other routines are bound by memory, and keep the reference's loops.
std::unique_ptr<BlasBackend> make_blas(Processor& processor);

}  // namespace darkling::cpu

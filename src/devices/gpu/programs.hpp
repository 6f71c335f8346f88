// What a GPU's backend hands out: its two kinds of program, and its BLAS.
#pragma once

#include "devices/gpu/driver.hpp"

namespace darkling::gpu {

// As in Backend.
Index inference_bytes(Driver& driver, const Graph& graph, const Request& request);
Index training_bytes(Driver& driver, const Graph& graph, const Request& request);
std::unique_ptr<InferenceProgram> make_inference(Driver& driver, ThreadPool& pool, const Graph& graph,
                                                 std::span<const float> parameters, const Request& request);
std::unique_ptr<TrainingProgram> make_training(Driver& driver, const Graph& graph, std::span<const float> parameters,
                                               const Request& request);

std::unique_ptr<BlasBackend> make_blas(Driver& driver, Precision precision);

}  // namespace darkling::gpu

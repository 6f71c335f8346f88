// Sizes and makes a GPU's two kinds of program.
#pragma once

#include "devices/gpu/driver.hpp"

namespace darkling::gpu {

// As in Backend.
Index inference_bytes(Driver& driver, const Graph& graph, const Request& request);
Index training_bytes(Driver& driver, const Graph& graph, const Request& request);
std::unique_ptr<InferenceProgram> make_inference(Driver& driver, const Graph& graph, std::span<const float> parameters,
                                                 const Request& request);
std::unique_ptr<TrainingProgram> make_training(Driver& driver, const Graph& graph, std::span<const float> parameters,
                                               const Request& request);

}  // namespace darkling::gpu

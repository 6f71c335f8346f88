// Text from a character model.
#pragma once

#include <string>

#include "darkling/model.hpp"
#include "model/network.hpp"
#include "runtime/sequence.hpp"

namespace darkling {

/// Samples bytes from a character model, whose program has a batch of 1. The result does not repeat the prompt.
std::string generate_text(const Network& network, InferenceProgram& program, const GenerateOptions& options);

}  // namespace darkling

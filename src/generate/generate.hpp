// What a network can make: text, and pictures by DeepDream.
#pragma once

#include "darkling/model.hpp"
#include "model/network.hpp"
#include "runtime/sequence.hpp"

namespace darkling {

/// Samples bytes from a character model, whose program has a batch of 1. The result does not repeat the prompt.
std::string generate_text(const Network& network, InferenceProgram& program, const GenerateOptions& options);

/// Darknet's nightmare: changes a picture to strengthen what one layer sees in it.
Image dream_picture(Backend& backend, const Network& network, std::span<const float> parameters, const Image& image,
                    const DreamOptions& options);

}  // namespace darkling

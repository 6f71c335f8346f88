// DeepDream: gradient ascent on a picture.
#pragma once

#include <span>

#include "darkling/model.hpp"
#include "model/network.hpp"
#include "runtime/backend.hpp"

namespace darkling {

/// Darknet's nightmare: changes a picture to strengthen what one layer sees in it.
Image dream_picture(Backend& backend, const Network& network, std::span<const float> parameters, const Image& image,
                    const DreamOptions& options);

}  // namespace darkling

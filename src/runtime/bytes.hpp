// Pictures as bytes, for smaller uploads.
#pragma once

#include <cstddef>
#include <span>

namespace darkling {

/// From 0 to 1, to the nearest of 0 to 255.
void round_to_bytes(std::span<const float> values, std::byte* bytes);

}  // namespace darkling

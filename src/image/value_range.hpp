// Choosing one range for many 16-bit or float pictures.
#pragma once

#include "darkling/image.hpp"

namespace darkling {

/// Where the values of a picture lie, apart from defective pixels. They are NaN if it has no data at all.
struct ValueSpread {
  float low = 0;
  float high = 0;
  float depth = 1;  // The top of the scale that they seem to be on: 1, or 2ⁿ for an even n from 8 on.
};

ValueSpread measure_spread(const DeepSamples& samples);

/// For a model that has none: the whole depth, unless the pictures would then be nearly flat.
ValueRange assumed_range(std::span<const ValueSpread> pictures);
/// For a model that is to learn from these: the whole depth only if they fill much of it.
ValueRange range_to_learn(std::span<const ValueSpread> pictures);
/// Whether they would all be plain black or white.
bool lie_outside(std::span<const ValueSpread> pictures, ValueRange range);

}  // namespace darkling

// The colours of classes and objects, in drawings and in pages alike.
#pragma once

#include "darkling/image.hpp"

namespace darkling {

/// Neighbours are far apart in hue, and all are light enough for black text.
inline constexpr auto kPalette = std::to_array<Colour>({
    {56, 189, 248},  {251, 146, 60},  {74, 222, 128},  {244, 114, 182}, {250, 204, 21},
    {167, 139, 250}, {45, 212, 191},  {248, 113, 113}, {163, 230, 53},  {232, 121, 249},
    {191, 219, 254}, {254, 215, 170}, {134, 239, 172}, {251, 207, 232}, {254, 240, 138},
    {129, 140, 248}, {165, 243, 252}, {217, 169, 112}, {52, 180, 140},  {203, 213, 225},
});

inline Colour colour_of(int number) { return kPalette[static_cast<unsigned>(number) % kPalette.size()]; }

}  // namespace darkling

// Masks, to and from outlines and COCO's run lengths.
#pragma once

#include <span>
#include <string_view>

#include "base/numbers.hpp"
#include "geometry/instance.hpp"

namespace darkling {

/// The pixels that COCO counts as inside an outline, which is in fractions of the picture.
Mask rasterise(std::span<const Ring> outline, Size picture);
/// Along the pixels' edges, so that rasterise() gives the same mask again.
std::vector<Ring> trace(const Mask& mask);

/// Lengths run down the columns, alternately outside and inside. Throws unless they add up to the picture.
Mask from_run_lengths(std::span<const Index> lengths, Size picture);
std::vector<Index> expand_coco_counts(std::string_view counts);

/// The parts that do not touch, even at a corner.
std::vector<Mask> pieces_of(const Mask& mask);

Index common_area(const Mask& a, const Mask& b);
Mask union_of(const Mask& a, const Mask& b);

}  // namespace darkling

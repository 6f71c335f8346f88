#pragma once

#include "geometry/polygon.hpp"
#include "tasks/boxes/anchor_free.hpp"

namespace darkling {

/// A cell's box is the upright one around its rectangle, with the same centre. Its extras are the logarithms of the
/// rectangle's length and width, and the cosine and sine of twice its angle, which do not jump where the angle wraps.
inline constexpr int kRotationExtras = 4;

inline float length_unit(const Level& level) { return level.unit(0) + level.unit(1); }
RotatedBox rectangle_at(const Level& level, Index cell);

/// ProbIoU (Llerena et al., 2021), or 0 for a cell outside the object. Its outline must be as corners_of() gives it.
double rotated_overlap(const Level& level, Index cell, const Instance& object);
double rotation_loss(const AssignedPicture& picture, float weight);

}  // namespace darkling

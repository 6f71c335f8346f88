// How a cell describes a rotated box, and the loss on that.
#pragma once

#include "geometry/polygon.hpp"
#include "tasks/boxes/anchor_free.hpp"

namespace darkling {

inline float length_unit(const Level& level) { return level.unit(0) + level.unit(1); }
RotatedBox rectangle_at(const Level& level, Index cell);

/// ProbIoU (Llerena et al., 2021), or 0 for a cell outside the object. Its outline must be as corners_of() gives it.
double rotated_overlap(const Level& level, Index cell, const Instance& object);
double rotation_loss(const AssignedPicture& picture, float weight);

}  // namespace darkling

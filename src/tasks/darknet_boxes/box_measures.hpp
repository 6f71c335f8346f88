#pragma once

#include <array>

#include "geometry/overlap.hpp"
#include "tasks/darknet_boxes/heads.hpp"

namespace darkling {

float measure_overlap(BoxMeasure measure, const CentredBox& a, const CentredBox& b);

/// Darknet's push on x, y, width and height under an IoU loss. It is not the true gradient: the size terms are doubled,
/// the enclosing box pulls the centre the wrong way, and the aspect term is not normalised. The weights in existing
/// cfgs were tuned with all of that in cell.
std::array<float, 4> darknet_box_push(BoxMeasure measure, CentredBox predicted, const CentredBox& truth);

}  // namespace darkling

// IoU and its variants GIoU, DIoU and CIoU, as Darknet computes them.
#pragma once

#include <array>

#include "geometry/overlap.hpp"
#include "model/heads.hpp"

namespace darkling {

float measure_overlap(BoxMeasure measure, const CentredBox& a, const CentredBox& b);

/// Darknet's push on x, y, width and height under an IoU loss. It is not the true gradient: the size terms are doubled,
/// the enclosing box pulls the centre the wrong way, and the aspect term is not normalised. The weights in existing
/// cfgs were tuned with all of that in place.
std::array<float, 4> darknet_box_descent(BoxMeasure measure, CentredBox predicted, const CentredBox& truth);

}  // namespace darkling

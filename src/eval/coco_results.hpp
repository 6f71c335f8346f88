// Detections as COCO's JSON.
#pragma once

#include <span>
#include "data/dataset.hpp"
#include "tasks/outcome.hpp"

namespace darkling {

/// For the validation set. Unless the labels are COCO's, a picture's id is the number that its name ends in, or else
/// its name, and categories are classes.
std::string format_coco_results(const Dataset& dataset, std::span<const Outcome> pictures);

}  // namespace darkling

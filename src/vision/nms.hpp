#pragma once

#include <vector>

#include "graph/heads.hpp"
#include "vision/boxes.hpp"

namespace darkling {

/// Within each class, drops the boxes that overlap a better one by more than `threshold`. The best come first.
std::vector<ScoredBox> suppress(std::vector<ScoredBox> boxes, SuppressionRule rule, float threshold);

}  // namespace darkling

// Anchors that suit a data set.
#pragma once

#include <span>
#include <vector>

#include "model/heads.hpp"

namespace darkling {

/// `count` shapes that stand for the given ones, smallest first: k-means with 1 − IoU as the distance.
std::vector<Anchor> cluster_anchors(std::span<const Anchor> shapes, int count);

}  // namespace darkling

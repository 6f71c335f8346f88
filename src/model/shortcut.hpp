// Darknet's sum of two maps, whose shapes need not agree.
#pragma once

#include "graph/graph.hpp"

namespace darkling {

/// alpha·x + beta·y where the two overlap, and x elsewhere. The larger map is sampled to match the smaller.
/// The widths must be in the same ratio as the heights, rounded down.
ValueId add_shortcut(Graph& graph, ValueId x, ValueId y, float alpha, float beta, int layer);

}  // namespace darkling

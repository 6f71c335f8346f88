// Task-aligned assignment (Feng et al., 2021): an object is learned by the cells that already describe it best.
#pragma once

#include <vector>

#include "tasks/boxes/head.hpp"

namespace darkling {

struct Assignment {
  int level;
  Index cell;
  int object;
  float target;  // The score that the cell should give. An object's best cell gets the object's best IoU.
};

/// The objects are in pixels. No cell is assigned twice.
std::vector<Assignment> assign_cells(const BoxesHead& head, std::span<const Level> levels,
                                     std::span<const Instance> objects);

}  // namespace darkling

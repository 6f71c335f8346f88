// Task-aligned assignment (Feng et al., 2021): an object is learned by the cells that already describe it best.
#pragma once

#include <vector>

#include <functional>
#include "tasks/boxes/level.hpp"

namespace darkling {

struct Assignment {
  int level;
  Index cell;
  int object;
  float target;  // The score that the cell should give. An object's best cell gets the object's best IoU.
};

/// One row of a micro-batch, with the cells that learn each of its objects.
struct AssignedPicture {
  Index row = 0;
  std::vector<Level> levels;
  std::vector<std::span<float>> gradients;  // By level.
  std::vector<Instance> objects;            // In pixels.
  std::vector<Assignment> assignments;
};

/// How well a cell describes an object, from 0 to 1.
using CellOverlap = std::function<double(const Level& level, Index cell, const Instance& object)>;
double box_overlap(const Level& level, Index cell, const Instance& object);
/// The cells whose centres lie in a box, which counts as at least `least` pixels a side.
std::vector<Index> cells_in(const Level& level, const CentredBox& box, float least = 0);

/// The objects are in pixels. No cell is assigned twice, and none to a crowd.
std::vector<Assignment> assign_cells(const nn::Boxes& head, std::span<const Level> levels,
                                     std::span<const Instance> objects, const CellOverlap& overlap_of = box_overlap);

}  // namespace darkling

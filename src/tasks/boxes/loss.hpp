#pragma once

#include "tasks/boxes/assignment.hpp"
#include "tasks/task.hpp"

namespace darkling {

/// One picture's loss for a given assignment, times `weight`. Sets the gradient of each level.
double assigned_loss(const BoxesHead& head, std::span<const Level> levels, std::span<const Instance> objects,
                     std::span<const Assignment> assignments, float weight,
                     std::span<const std::span<float>> gradients);

/// Each picture's loss is divided by the micro-batch's mean sum of targets.
double boxes_loss(const LossProblem& problem);

}  // namespace darkling

#pragma once

#include "tasks/task.hpp"

namespace darkling {

/// A class for each sample: [softmax] and [logistic].
const Task& classes_task();

/// Top-1 and top-5.
Metrics accuracy_of(std::span<const Outcome> outcomes);

}  // namespace darkling

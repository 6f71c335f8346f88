#pragma once

#include "tasks/task.hpp"

namespace darkling {

/// Any values: [cost].
const Task& regression_task();

}  // namespace darkling

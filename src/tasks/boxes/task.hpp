#pragma once

#include "tasks/task.hpp"

namespace darkling {

/// The anchor-free head: [boxes].
const Task& boxes_task();

}  // namespace darkling

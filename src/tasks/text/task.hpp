#pragma once

#include "tasks/task.hpp"

namespace darkling {

/// The next byte of a text. Its heads are those of classes.
const Task& text_task();

}  // namespace darkling

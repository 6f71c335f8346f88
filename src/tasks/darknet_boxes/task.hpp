#pragma once

#include "tasks/task.hpp"

namespace darkling {

/// Darknet's heads with anchors or a grid: [yolo], [Gaussian_yolo], [region] and [detection], and [contrastive].
const Task& darknet_boxes_task();

}  // namespace darkling

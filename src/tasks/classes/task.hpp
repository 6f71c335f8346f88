#pragma once

#include "tasks/task.hpp"

namespace darkling {

/// A class for each sample: [softmax] and [logistic].
const Task& classes_task();

std::vector<Metric> accuracy_metrics();
/// Counts top-1 and top-5 over all outcomes.
void score_accuracy(Scorecard& card);

}  // namespace darkling

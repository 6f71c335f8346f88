// How long a run should be. Nothing here depends on the machine, so the same data always gives the same cfg.
#pragma once

#include "darkling/train.hpp"
#include "model/network.hpp"

namespace darkling {

/// The forward operations of a whole run that two cores get through in under ten minutes.
inline constexpr double kOperationBudget = 24e12;
inline constexpr Index kEnoughForFewSamples = 500;

/// For one sample.
double forward_operations(const Graph& graph);

/// What it costs to train on one sample, on average over the schedule. The unit is the forward operation of a network
/// of plain 3x3 convolutions, all of which learn.
double training_cost(const Network& network);

/// The steps that `budget` pays for, within a range of epochs over this many samples. Few samples may get more
/// epochs, up to `enough` steps.
Index affordable_steps(const Network& network, Index samples, double budget, Range epochs,
                       Index enough = kEnoughForFewSamples);

/// The last step, if the options give it as steps or epochs.
std::optional<Index> steps_asked_for(const TrainOptions& options, Index samples, int batch);

/// Scales a schedule to another length.
void set_length(Schedule& schedule, Index steps);

/// Divides it into the fewest equal parts that are no larger than twice `micro_batch`, unless they would be tiny.
void set_batch(Recipe& recipe, int batch, int micro_batch);

}  // namespace darkling

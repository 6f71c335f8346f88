// How long a run should be. Nothing here depends on the machine, so the same data always gives the same cfg.
#pragma once

#include "formats/darknet/cfg_syntax.hpp"
#include "model/network.hpp"

namespace darkling {

/// For one sample.
double forward_operations(const Graph& graph);

/// What it costs to train on one sample, on average over the schedule. The unit is the forward operation of a network
/// of plain 3x3 convolutions, all of which learn.
double training_cost(const Network& network);

/// The steps that `budget` pays for, within a range of epochs over this many samples.
Index affordable_steps(const Network& network, Index samples, double budget, Range epochs);

/// The same cfg with its schedule scaled to another length.
CfgFile with_length(const CfgFile& cfg, const Schedule& schedule, Index steps);

/// The fewest equal parts of a batch that are no larger than twice `micro_batch`, unless they would be tiny.
int subdivisions_for(int batch, int micro_batch);

}  // namespace darkling

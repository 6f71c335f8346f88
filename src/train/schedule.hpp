// What the recipe asks for at each step. Steps count from 1.
#pragma once

#include "base/random.hpp"
#include "model/network.hpp"
#include "runtime/backend.hpp"

namespace darkling {

float learning_rate(const Schedule& schedule, Index step, const Random& random);

/// Whether the rate falls to nothing with the last step, so that more steps need a longer schedule.
bool runs_down(const Schedule& schedule);
/// For a run that has come as far as `after_step`, and is now to end with step `length`.
Schedule lengthened(Schedule schedule, Index after_step, Index length);

/// Changes every ten steps if the cfg asks for multi-scale training.
Shape input_shape_at(const Network& network, Index step, const Random& random);
Shape largest_input_shape(const Network& network);

std::vector<Learning> learning_at(const Network& network, Index step);
Update update_at(const Network& network, Index step, float rate);

/// The weight of this step's parameters in the average that `ema_span` asks for.
float share_in_average(const Recipe& recipe, Index step);

/// The average that Darknet's `ema_alpha` asks for starts halfway, and takes their place 1000 steps before the end.
Range averaging_steps(const Recipe& recipe);
bool average_replaces_weights(const Recipe& recipe);

}  // namespace darkling

#pragma once

#include "base/random.hpp"
#include "model/network.hpp"
#include "runtime/backend.hpp"

namespace darkling {

// What a cfg asks for at each step. Steps count from 1.

float learning_rate(const Schedule& schedule, Index step, const Random& random);

/// Changes every ten steps if the cfg asks for multi-scale training.
Shape input_shape_at(const Network& network, Index step, const Random& random);
Shape largest_input_shape(const Network& network);

std::vector<Learning> learning_at(const Network& network, Index step);
Update update_at(const Network& network, Index step, float rate);

/// The moving average of the weights starts halfway, and takes their place 1000 steps before the end.
Range averaging_steps(const Recipe& recipe);
bool average_replaces_weights(const Recipe& recipe);

}  // namespace darkling

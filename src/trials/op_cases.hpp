#pragma once

#include <map>
#include <string>

#include "trials/random_graphs.hpp"

namespace darkling::trials {

/// Each op after a layer that learns, with an even count of `channels`, at least 4.
std::map<std::string, Problem> problem_for_each_op(Shape input, int channels);

}  // namespace darkling::trials

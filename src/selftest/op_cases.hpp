// A test case for each op.
#pragma once

#include <map>
#include <string>

#include "selftest/random_graphs.hpp"

namespace darkling::testcases {

/// Each op after a layer that learns, with an even count of `channels`, at least 4.
std::map<std::string, Problem> problem_for_each_op(Shape input, int channels);

}  // namespace darkling::testcases

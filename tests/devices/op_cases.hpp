#pragma once

#include <map>
#include <string>

#include "devices/random_graphs.hpp"

namespace darkling::test {

/// Each op after a layer that learns, with an even count of `channels`, at least 4.
std::map<std::string, Problem> problem_for_each_op(Shape input, int channels);

/// Compares the reference's deltas with finite differences.
void expect_true_gradient(const Problem& problem);

/// Compares inference and training with the reference's.
void expect_like_reference(Backend& backend, const Problem& problem, double tolerance);

}  // namespace darkling::test

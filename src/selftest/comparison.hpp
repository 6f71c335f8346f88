// A device against the reference.
#pragma once

#include <array>
#include <map>
#include <string>

#include "selftest/random_graphs.hpp"

namespace darkling::testcases {

/// Of leaky ReLU. Beyond 0 to 1, kernels can rely neither on max(x, a·x) nor on the sign of the output.
inline constexpr std::array kUnnamedSlopes = {0.25f, 2.0f, -0.5f};

/// The distance from the reference that rounding to a precision explains.
double tolerance_in(Precision precision);

/// Relative to the length of the expected values. Infinite if the counts differ, or any value is NaN.
double distance(std::span<const float> got, std::span<const float> expected);

/// The distance of all parameters or, if that is more, half of any one tensor's, so that a large tensor cannot
/// hide a small one that is wrong.
double distance_by_tensor(const Graph& graph, std::span<const float> got, std::span<const float> expected);

/// The largest distance in inference and, if the problem has output gradients, in the outputs, gradients and parameters
/// of training.
double distance_between(Backend& backend, Backend& trusted, const Problem& problem, Precision precision);
double distance_from_reference(Backend& backend, const Problem& problem);

/// Each op after a layer that learns, with an even count of `channels`, at least 4.
std::map<std::string, Problem> problem_for_each_op(Shape input, int channels);
std::map<std::string, Problem> problem_for_each_inference_op(Shape input, int channels);

/// Every op and activation, fused chains of them, the optimisers and the BLAS, each as a function that gives a
/// distance.
std::map<std::string, std::function<double()>> cases_for(Backend& backend, bool with_large);

}  // namespace darkling::testcases

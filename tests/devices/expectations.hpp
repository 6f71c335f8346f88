// Comparisons with the reference and with finite differences, as expectations.
#pragma once

#include <gmock/gmock.h>

#include "selftest/comparison.hpp"

namespace darkling::test {

using namespace testcases;

::testing::AssertionResult close(std::span<const float> got, std::span<const float> expected, double tolerance);

/// Compares the reference's gradients with finite differences.
void expect_true_gradient(const Problem& problem);

inline void expect_like_reference(Backend& backend, const Problem& problem, double tolerance) {
  EXPECT_LE(distance_from_reference(backend, problem), tolerance);
}

}  // namespace darkling::test

// Samples for calibration.
#pragma once

#include <functional>
#include <span>
#include <string>
#include "base/error.hpp"
#include "base/numbers.hpp"

namespace darkling {

/// Inputs for a network, made as they are needed.
struct Samples {
  Index count = 0;
  std::function<void(Index index, std::span<float> input)> make;

  /// Evenly spread, since data sets are often in the order of their classes.
  Samples at_most(Index most) const {
    const Index kept = std::min(count, most);
    return {kept,
            [all = *this, kept](Index index, std::span<float> input) { all.make(index * all.count / kept, input); }};
  }
};

/// It throws to stop the work.
using StageReporter = std::function<void(const std::string& stage, Index done, Index total)>;

}  // namespace darkling

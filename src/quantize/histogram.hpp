// The distribution of a tensor's values.
#pragma once

#include <span>
#include <vector>
#include "base/numbers.hpp"
#include "graph/coding.hpp"

namespace darkling {

/// Counts floats by their leading bits, so that it needs no range in advance.
class Histogram {
 public:
  void add(std::span<const float> values);
  void add(const Histogram& other);
  /// The bytes that give the least squared error, between rounding and clipping.
  Coding best_coding() const;

 private:
  static constexpr int kBits = 15;  // The sign, the exponent, and steps of under 2%.

  std::vector<Index> counts_ = std::vector<Index>(1 << kBits);
};

}  // namespace darkling

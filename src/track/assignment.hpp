// The linear assignment problem, on sparse pairs.
#pragma once

#include <span>
#include <vector>

namespace darkling {

struct Pairing {
  int row;
  int column;
  double gain;  // Above 0.
};

/// Those of the pairs that share no row or column, and gain most in all.
std::vector<Pairing> best_pairings(std::span<const Pairing> candidates);

}  // namespace darkling

// Which samples give each other away, and so must be on the same side of a split.
#pragma once

#include "data/dataset.hpp"

namespace darkling {

struct SampleGroup {
  std::vector<Index> members;  // Places in the training set.
  /// From 0 to 1. It follows from the content of its first member, so other samples do not change it.
  double rank = 0;
  std::set<int> classes = {};
};

/// Groups the training set, whose pictures must have been inspected: copies, near copies, and runs of frames that are
/// numbered in a row and look alike. A group that holds much of the set, or most of a class, is cut in two near its
/// end, so that the tail has the lowest rank and the rest the highest.
std::vector<SampleGroup> group_samples(const Dataset& dataset);

}  // namespace darkling

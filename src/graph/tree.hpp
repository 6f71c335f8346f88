// The hierarchy of classes for a hierarchical softmax.
#pragma once

#include <span>
#include <vector>

#include "base/numbers.hpp"

namespace darkling {

/// The truth of an output that no loss should touch.
inline constexpr float kMaskedTruth = -1234;

/// YOLO9000's hierarchy of classes. A network scores each class against its siblings only.
class Tree {
 public:
  static constexpr int kNone = -1;

  /// Each parent comes before its children, or is kNone.
  explicit Tree(std::vector<int> parents);

  int size() const { return static_cast<int>(parents_.size()); }
  int parent(int node) const { return parents_[node]; }
  /// The runs of consecutive classes with one parent.
  const std::vector<Range>& groups() const { return groups_; }
  Range siblings(int node) const { return groups_[group_of_[node]]; }

  /// From scores among siblings to the probabilities of the leaves. Other classes get 0.
  std::vector<float> leaf_scores(std::span<const float> conditional) const;
  /// The most specific class that is likely enough, found as the original Darknet does.
  int descend(std::span<const float> conditional, float least_confidence) const;
  /// Passes each class's share of a label on to its ancestors, and masks the groups that get none.
  std::vector<float> spread_truth(std::span<const float> label) const;

 private:
  std::vector<int> parents_;
  std::vector<Range> groups_;
  std::vector<int> group_of_;
  std::vector<int> child_group_;
};

}  // namespace darkling

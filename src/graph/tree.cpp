#include "graph/tree.hpp"

#include <algorithm>

namespace darkling {

Tree::Tree(std::vector<int> parents) : parents_(std::move(parents)), child_group_(parents_.size(), kNone) {
  for (int node = 0; node < size(); ++node) {
    if (node == 0 || parent(node) != parent(node - 1)) groups_.push_back({node, node});
    ++groups_.back().end;
    group_of_.push_back(static_cast<int>(groups_.size()) - 1);
    if (parent(node) != kNone) child_group_[parent(node)] = group_of_.back();
  }
}

std::vector<float> Tree::leaf_scores(std::span<const float> conditional) const {
  std::vector<float> scores(conditional.begin(), conditional.end());
  for (int node = 0; node < size(); ++node) {
    if (parent(node) != kNone) scores[node] *= scores[parent(node)];
  }
  for (int node = 0; node < size(); ++node) {
    if (child_group_[node] != kNone) scores[node] = 0;
  }
  return scores;
}

int Tree::descend(std::span<const float> conditional, float least_confidence) const {
  float probability = 1;
  float confidence = 1;
  for (int group = 0;;) {
    const auto first = conditional.begin() + groups_[group].begin;
    const auto best = static_cast<int>(std::max_element(first, first + groups_[group].size()) - conditional.begin());
    probability *= conditional[best];
    // So ancestors count more than once, which YOLO9000's threshold was chosen for.
    confidence *= probability;
    if (!(confidence > least_confidence)) return group == 0 ? best : parent(best);
    group = child_group_[best];
    if (group == kNone) return best;
  }
}

std::vector<float> Tree::spread_truth(std::span<const float> label) const {
  std::vector<float> truth(label.begin(), label.end());
  for (int node = size() - 1; node >= 0; --node) {
    if (parent(node) != kNone) truth[parent(node)] = std::min(truth[parent(node)] + truth[node], 1.0f);
  }
  for (const Range group : groups_) {
    const std::span shares = std::span(truth).subspan(group.begin, group.size());
    if (std::ranges::max(shares) <= 0) std::ranges::fill(shares, kMaskedTruth);
  }
  return truth;
}

}  // namespace darkling

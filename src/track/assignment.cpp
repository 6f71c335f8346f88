// The Hungarian method, by shortest augmenting paths (Jonker and Volgenant, 1987). Each row also has a column of its
// own that gains nothing, so a search ends near where it began, and a crowd costs little more than its members.
#include "track/assignment.hpp"

#include <algorithm>
#include <map>
#include <queue>
#include <utility>

namespace darkling {
namespace {

class Assigner {
 public:
  explicit Assigner(std::span<const Pairing> candidates) {
    for (const Pairing& pair : candidates) pairs_[pair.row].push_back(pair);
    for (auto& [row, own] : pairs_) own.push_back({row, -1 - row, 0});
  }

  std::vector<Pairing> solve() && {
    for (const auto& [row, own] : pairs_) augment(row);
    std::vector<Pairing> chosen;
    for (const auto& [row, pair] : by_row_) {
      if (pair->column >= 0) chosen.push_back(*pair);
    }
    return chosen;
  }

 private:
  struct Step {
    double distance;
    const Pairing* pair;

    bool operator<(const Step& other) const { return distance > other.distance; }
  };

  double cost_of(const Pairing& pair) { return prices_[pair.column] - pair.gain; }

  /// Dijkstra's search for the cheapest way to a free column.
  void augment(int row) {
    std::priority_queue<Step> open;
    std::map<int, Step> reached;  // By column.
    for (const Pairing& pair : pairs_[row]) open.push({cost_of(pair), &pair});
    Step last = {};
    while (true) {
      last = open.top();
      open.pop();
      if (!reached.emplace(last.pair->column, last).second) continue;
      const auto owner = by_column_.find(last.pair->column);
      if (owner == by_column_.end()) break;
      const double start = last.distance - cost_of(*owner->second);
      for (const Pairing& pair : pairs_[owner->second->row]) open.push({start + cost_of(pair), &pair});
    }
    for (const auto& [column, step] : reached) prices_[column] += last.distance - step.distance;
    for (const Pairing* pair = last.pair; pair != nullptr;) {
      by_column_[pair->column] = pair;
      const Pairing* left = std::exchange(by_row_[pair->row], pair);
      pair = left != nullptr ? reached.at(left->column).pair : nullptr;
    }
  }

  std::map<int, std::vector<Pairing>> pairs_;  // By row.
  std::map<int, const Pairing*> by_row_;
  std::map<int, const Pairing*> by_column_;
  std::map<int, double> prices_;  // By column.
};

}  // namespace

std::vector<Pairing> best_pairings(std::span<const Pairing> candidates) { return Assigner(candidates).solve(); }

}  // namespace darkling

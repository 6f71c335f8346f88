#include "geometry/nms.hpp"

#include <cmath>
#include <map>
#include <unordered_map>

#include "geometry/polygon.hpp"

namespace darkling {
namespace {

/// What is compared of an instance.
struct Footprint {
  int class_id;
  CentredBox box;
  std::span<const Vertex> corners;  // Only if it is rotated.
};

/// The boxes kept so far, in a hierarchical spatial hash: a grid for each power of two in width and height. A box need
/// only meet its neighbours of like size, so the time grows in line with the count.
class KeptBoxes {
 public:
  KeptBoxes(SuppressionRule rule, float threshold) : rule_(rule), threshold_(threshold) {}

  void add(const Footprint& kept) {
    const CentredBox& box = kept.box;
    const auto power = [](float side) { return std::clamp(std::ilogb(side), -30, 100) + 1; };
    Grid& grid = grids_[{power(box.width), power(box.height)}];
    grid.cell_width = std::ldexp(1.0, power(box.width));
    grid.cell_height = std::ldexp(1.0, power(box.height));
    grid.all.push_back(kept);
    grid.cells[key(cell(box.x, grid.cell_width), cell(box.y, grid.cell_height))].push_back(kept);
  }

  bool suppresses(const Footprint& candidate) const {
    return std::ranges::any_of(grids_, [&](const auto& entry) { return suppresses(entry.second, candidate); });
  }

 private:
  /// Boxes from half a cell to a whole cell in size, by the cell of their centre.
  struct Grid {
    double cell_width;
    double cell_height;
    std::vector<Footprint> all;
    std::unordered_map<Index, std::vector<Footprint>> cells;
  };

  static constexpr Index kLookupCost = 4;  // Of a cell, in comparisons of boxes.
  static constexpr double kFarthestCell = 1 << 30;
  static Index cell(double position, double size) {
    return static_cast<Index>(std::floor(std::clamp(position / size, -kFarthestCell, kFarthestCell)));
  }
  static Index key(Index column, Index row) { return column * (Index{1} << 32) + row; }

  bool suppresses(const Grid& grid, const Footprint& candidate) const {
    const CentredBox& box = candidate.box;
    // The overlap of upright boxes is at most the ratio of the widths, and of the heights.
    const auto best_ratio = [](double side, double cell_size) {
      return std::min({1.0, cell_size / side, 2 * side / cell_size});
    };
    const double most = std::min(best_ratio(box.width, grid.cell_width), best_ratio(box.height, grid.cell_height));
    if (candidate.corners.empty() && most < threshold_) return false;

    const auto within_reach = [](double low, double high, double size) {
      return Range{cell(low - size / 2, size), cell(high + size / 2, size) + 1};
    };
    const Range columns = within_reach(box.left(), box.right(), grid.cell_width);
    const Range rows = within_reach(box.top(), box.bottom(), grid.cell_height);
    if (columns.size() * rows.size() >= std::ssize(grid.all) / kLookupCost) return any_overlaps(grid.all, candidate);
    for (Index column = columns.begin; column < columns.end; ++column) {
      for (Index row = rows.begin; row < rows.end; ++row) {
        const auto found = grid.cells.find(key(column, row));
        if (found != grid.cells.end() && any_overlaps(found->second, candidate)) return true;
      }
    }
    return false;
  }

  bool any_overlaps(const std::vector<Footprint>& rivals, const Footprint& candidate) const {
    return std::ranges::any_of(rivals, [&](const Footprint& rival) {
      if (rule_.spares_own_class && rival.class_id == candidate.class_id) return false;
      const float overlap = iou(rival.box, candidate.box);
      if (!candidate.corners.empty()) return overlap > 0 && convex_iou(rival.corners, candidate.corners) > threshold_;
      return overlap > threshold_ &&
             (!rule_.penalise_distance ||
              overlap - std::pow(relative_distance(rival.box, candidate.box), rule_.beta) > threshold_);
    });
  }

  SuppressionRule rule_;
  float threshold_;
  std::map<std::pair<int, int>, Grid> grids_;
};

}  // namespace

std::vector<Instance> suppress(std::vector<Instance> boxes, SuppressionRule rule, float threshold) {
  std::ranges::stable_sort(boxes, std::greater(), &Instance::score);
  std::map<int, KeptBoxes> by_class;
  std::vector<Instance> survivors;
  for (Instance& candidate : boxes) {
    KeptBoxes& kept = by_class.try_emplace(rule.across_classes ? 0 : candidate.class_id, rule, threshold).first->second;
    // The corners stay where they are when the instance is moved.
    const Footprint footprint = {candidate.class_id, candidate.box,
                                 candidate.outline.empty() ? std::span<Vertex>() : candidate.outline.front().corners};
    if (kept.suppresses(footprint)) continue;
    kept.add(footprint);
    survivors.push_back(std::move(candidate));
  }
  return survivors;
}

}  // namespace darkling

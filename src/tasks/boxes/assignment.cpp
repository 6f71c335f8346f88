#include "tasks/boxes/assignment.hpp"

#include <algorithm>
#include <tuple>

#include "geometry/overlap.hpp"

namespace darkling {
namespace {

struct Claim {
  int level;
  Index cell;
  int object;
  double overlap;
  double alignment;
};

/// The cells whose centres lie within a length, which counts as at least `least`.
Range cells_within(float centre, float length, float least, float stride, int cells) {
  const float reach = std::max(length, least) / 2;
  return {std::max<Index>(0, static_cast<Index>(std::ceil((centre - reach) / stride - 0.5f))),
          std::min<Index>(cells, static_cast<Index>(std::floor((centre + reach) / stride - 0.5f)) + 1)};
}

std::vector<Claim> best_cells(const nn::Boxes& head, std::span<const Level> levels, const Instance& truth, int object,
                              const CellOverlap& overlap_of) {
  if (truth.crowd) return {};
  // An object that is smaller than the finest stride could lie between all centres.
  const float least = 2 * std::ranges::min(levels, {}, &Level::stride_x).stride_x;
  std::vector<Claim> claims;
  for (int i = 0; i < std::ssize(levels); ++i) {
    const Level& level = levels[i];
    for (const Index cell : cells_in(level, truth.box, least)) {
      const double overlap = overlap_of(level, cell, truth);
      const double score = sigmoid(level.logit(cell, truth.class_id));
      const double alignment = std::pow(score, head.score_power) * std::pow(overlap, head.iou_power);
      if (alignment > 0) claims.push_back({i, cell, object, overlap, alignment});
    }
  }
  const auto end = claims.begin() + std::min<Index>(head.top_k, std::ssize(claims));
  std::ranges::partial_sort(claims, end, {},
                            [](const Claim& claim) { return std::tuple(-claim.alignment, claim.level, claim.cell); });
  claims.erase(end, claims.end());
  return claims;
}

}  // namespace

double box_overlap(const Level& level, Index cell, const Instance& object) { return iou(level.box(cell), object.box); }

std::vector<Index> cells_in(const Level& level, const CentredBox& box, float least) {
  const Range rows = cells_within(box.y, box.height, least, level.stride_y, level.shape.height);
  const Range columns = cells_within(box.x, box.width, least, level.stride_x, level.shape.width);
  std::vector<Index> cells;
  for (Index row = rows.begin; row < rows.end; ++row) {
    for (Index column = columns.begin; column < columns.end; ++column)
      cells.push_back(row * level.shape.width + column);
  }
  return cells;
}

std::vector<Assignment> assign_cells(const nn::Boxes& head, std::span<const Level> levels,
                                     std::span<const Instance> objects, const CellOverlap& overlap_of) {
  std::vector<Claim> claims;
  for (int object = 0; object < std::ssize(objects); ++object)
    std::ranges::copy(best_cells(head, levels, objects[object], object, overlap_of), std::back_inserter(claims));

  // A cell that several objects want goes to the one that it overlaps most.
  std::ranges::stable_sort(claims, {},
                           [](const Claim& claim) { return std::tuple(claim.level, claim.cell, -claim.overlap); });
  const auto same_cell = [](const Claim& a, const Claim& b) { return a.level == b.level && a.cell == b.cell; };
  claims.erase(std::unique(claims.begin(), claims.end(), same_cell), claims.end());

  std::vector<double> best_overlap(objects.size());
  std::vector<double> best_alignment(objects.size());
  for (const Claim& claim : claims) {
    best_overlap[claim.object] = std::max(best_overlap[claim.object], claim.overlap);
    best_alignment[claim.object] = std::max(best_alignment[claim.object], claim.alignment);
  }
  std::vector<Assignment> assignments;
  assignments.reserve(claims.size());
  for (const auto& [level, cell, object, overlap, alignment] : claims)
    assignments.push_back(
        {level, cell, object, static_cast<float>(alignment / best_alignment[object] * best_overlap[object])});
  return assignments;
}

}  // namespace darkling

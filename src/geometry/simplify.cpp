// Fewer corners for an outline, by Ramer, Douglas and Peucker.
#include <cmath>
#include <queue>

#include "geometry/polygon.hpp"

namespace darkling {
namespace {

/// Adds the farthest corner again and again, so that a limit on their count costs the least.
Polygon with_fewer_corners(const Polygon& ring, float tolerance) {
  constexpr std::size_t kLeast = 6;
  constexpr std::size_t kMost = 40;
  const std::size_t count = ring.size();
  // The distance and the place of the farthest corner between two that are kept, and their places.
  std::priority_queue<std::tuple<float, std::size_t, std::size_t, std::size_t>> arcs;
  const auto add_arc = [&](std::size_t from, std::size_t to) {
    std::pair<float, std::size_t> farthest = {-1.0f, from};
    for (std::size_t i = from + 1; i < to; ++i)
      farthest = std::max(farthest, {distance_to_segment(ring[i], ring[from], ring[to % count]), i});
    if (farthest.first > 0) arcs.emplace(farthest.first, farthest.second, from, to);
  };
  std::vector<std::size_t> kept = {0};
  for (add_arc(0, count); !arcs.empty() && kept.size() < kMost;) {
    const auto [distance, corner, from, to] = arcs.top();
    if (distance <= tolerance && kept.size() >= kLeast) break;
    arcs.pop();
    kept.push_back(corner);
    add_arc(from, corner);
    add_arc(corner, to);
  }
  std::ranges::sort(kept);
  Polygon corners;
  for (const std::size_t i : kept) corners.push_back(ring[i]);
  return corners;
}

}  // namespace

float distance_to_segment(Vertex point, Vertex from, Vertex to) {
  const float across = to.x - from.x;
  const float down = to.y - from.y;
  const float squared = across * across + down * down;
  const float along =
      squared > 0 ? std::clamp(((point.x - from.x) * across + (point.y - from.y) * down) / squared, 0.0f, 1.0f) : 0;
  return std::hypot(point.x - from.x - along * across, point.y - from.y - along * down);
}

std::vector<Ring> simplified(std::span<const Ring> outline) {
  constexpr double kSpeck = 0.03;      // As a share of the largest piece.
  constexpr double kTolerance = 0.02;  // As a share of its side, but at least the pixels' own steps.
  double largest = 0;
  for (const Ring& ring : outline) largest = std::max(largest, std::abs(signed_area(ring.corners)));
  const auto tolerance = static_cast<float>(std::max(kTolerance * std::sqrt(largest), 1.0));
  std::vector<Ring> rings;
  for (const Ring& ring : outline) {
    if (std::abs(signed_area(ring.corners)) > kSpeck * largest)
      rings.push_back({with_fewer_corners(ring.corners, tolerance), ring.is_hole});
  }
  return rings;
}

}  // namespace darkling

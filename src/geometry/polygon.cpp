#include "geometry/polygon.hpp"

#include <algorithm>
#include <cmath>
#include <numbers>

#include "geometry/transform.hpp"

namespace darkling {
namespace {

struct ExactVertex {
  double x;
  double y;
};

/// The cross product. Positive if `c` lies to the right of the way from `a` to `b`, on a screen.
double cross(const auto& a, const auto& b, const auto& c) {
  return (double{b.x} - a.x) * (double{c.y} - a.y) - (double{b.y} - a.y) * (double{c.x} - a.x);
}

/// The shoelace formula for the signed area.
double shoelace(const auto& polygon) {
  double sum = 0;
  for (std::size_t i = 2; i < polygon.size(); ++i) sum += cross(polygon[0], polygon[i - 1], polygon[i]);
  return sum / 2;
}

/// Sutherland and Hodgman's method: cut by each edge in turn.
std::vector<ExactVertex> clip_exactly(std::span<const Vertex> polygon, std::span<const Vertex> convex) {
  std::vector<ExactVertex> kept(polygon.size());
  std::ranges::transform(polygon, kept.begin(), [](Vertex at) { return ExactVertex{at.x, at.y}; });
  const double sense = shoelace(convex) < 0 ? -1 : 1;
  std::vector<ExactVertex> whole;
  for (std::size_t edge = 0; edge < convex.size(); ++edge) {
    const auto depth = [&](ExactVertex at) {
      return sense * cross(convex[edge], convex[(edge + 1) % convex.size()], at);
    };
    std::swap(whole, kept);
    kept.clear();
    for (std::size_t i = 0; i < whole.size(); ++i) {
      const ExactVertex from = whole[i];
      const ExactVertex to = whole[(i + 1) % whole.size()];
      if (depth(from) >= 0) kept.push_back(from);
      if ((depth(from) >= 0) == (depth(to) >= 0)) continue;
      const double share = depth(from) / (depth(from) - depth(to));
      kept.push_back({std::lerp(from.x, to.x, share), std::lerp(from.y, to.y, share)});
    }
  }
  return kept;
}

/// Andrew's monotone chain.
Polygon convex_hull(Polygon points) {
  std::ranges::sort(points, {}, [](Vertex at) { return std::pair(at.x, at.y); });
  Polygon hull;
  for (int half = 0; half < 2; ++half, std::ranges::reverse(points)) {
    const std::size_t least = hull.size() + 2;
    for (const Vertex point : points) {
      while (hull.size() >= least && cross(hull[hull.size() - 2], hull.back(), point) <= 0) hull.pop_back();
      hull.push_back(point);
    }
    if (!hull.empty()) hull.pop_back();
  }
  return hull;
}

}  // namespace

double signed_area(std::span<const Vertex> polygon) { return shoelace(polygon); }

double area_of(std::span<const Ring> outline) {
  double sum = 0;
  for (const Ring& ring : outline) sum += (ring.is_hole ? -1 : 1) * std::abs(shoelace(ring.corners));
  return sum;
}

CentredBox bounds_of(std::span<const Ring> outline) {
  Vertex low = {HUGE_VALF, HUGE_VALF};
  Vertex high = {-HUGE_VALF, -HUGE_VALF};
  for (const Ring& ring : outline) {
    for (const auto [x, y] : ring.corners) {
      low = {std::min(low.x, x), std::min(low.y, y)};
      high = {std::max(high.x, x), std::max(high.y, y)};
    }
  }
  return low.x <= high.x ? CentredBox::from_edges(low.x, low.y, high.x, high.y) : CentredBox();
}

Polygon corners_of(const CentredBox& box) {
  return {{box.left(), box.top()}, {box.right(), box.top()}, {box.right(), box.bottom()}, {box.left(), box.bottom()}};
}

Polygon corners_of(const CentredBox& box, double radians) {
  const auto cosine = static_cast<float>(std::cos(radians));
  const auto sine = static_cast<float>(std::sin(radians));
  Polygon corners = corners_of(CentredBox{0, 0, box.width, box.height});
  for (Vertex& at : corners) at = {box.x + cosine * at.x - sine * at.y, box.y + sine * at.x + cosine * at.y};
  return corners;
}

Polygon clip_polygon(std::span<const Vertex> polygon, std::span<const Vertex> convex) {
  const std::vector<ExactVertex> exact = clip_exactly(polygon, convex);
  Polygon clipped(exact.size());
  std::ranges::transform(exact, clipped.begin(), [](ExactVertex at) {
    return Vertex{static_cast<float>(at.x), static_cast<float>(at.y)};
  });
  return clipped;
}

double convex_iou(std::span<const Vertex> a, std::span<const Vertex> b) {
  if (shoelace(b) == 0) return 0;
  const double common = std::abs(shoelace(clip_exactly(a, b)));
  return common > 0 ? common / (std::abs(shoelace(a)) + std::abs(shoelace(b)) - common) : 0;
}

bool is_rectangle(std::span<const Vertex> polygon) {
  if (polygon.size() != 4) return false;
  const Vertex* at = polygon.data();
  constexpr float kRoundingPixels = 2;
  constexpr float kShareOfDiagonal = 0.02f;
  // Its diagonals are equal, and halve each other.
  const float first = std::hypot(at[2].x - at[0].x, at[2].y - at[0].y);
  const float second = std::hypot(at[3].x - at[1].x, at[3].y - at[1].y);
  const float gap = std::hypot(at[0].x + at[2].x - at[1].x - at[3].x, at[0].y + at[2].y - at[1].y - at[3].y) / 2;
  return std::max(gap, std::abs(first - second)) <= kRoundingPixels + kShareOfDiagonal * first;
}

bool is_tilted(std::span<const Vertex> polygon) {
  const auto is_slanted = [](Vertex a, Vertex b) { return std::min(std::abs(a.x - b.x), std::abs(a.y - b.y)) > 1; };
  return std::ranges::adjacent_find(polygon, is_slanted) != polygon.end();
}

RotatedBox smallest_rectangle(Polygon points) {
  const Polygon hull = convex_hull(std::move(points));
  RotatedBox best;
  float least = HUGE_VALF;
  // One of its sides lies along an edge of the hull (Freeman and Shapira), so each edge is tried.
  for (std::size_t i = 0; i < hull.size(); ++i) {
    const Vertex next = hull[(i + 1) % hull.size()];
    const float angle = std::atan2(next.y - hull[i].y, next.x - hull[i].x);
    const float cosine = std::cos(angle);
    const float sine = std::sin(angle);
    Ring rotated = {hull};
    for (Vertex& at : rotated.corners) at = {cosine * at.x + sine * at.y, cosine * at.y - sine * at.x};
    const CentredBox box = bounds_of({&rotated, 1});
    if (box.area() >= least) continue;
    least = box.area();
    best = {{cosine * box.x - sine * box.y, sine * box.x + cosine * box.y, box.width, box.height}, angle};
  }
  return best;
}

Polygon corners_of(RotatedBox rectangle) {
  auto& [box, angle] = rectangle;
  if (box.width < box.height) {
    std::swap(box.width, box.height);
    angle += std::numbers::pi_v<float> / 2;
  }
  return corners_of(box, std::remainder(angle, std::numbers::pi));
}

Instance as_rotated_box(Instance object, Size picture) {
  const Transform to_pixels = Transform::to_pixels(picture);
  object = to_pixels.apply(std::move(object));
  Polygon points = object.outline.empty() ? corners_of(object.box) : Polygon();
  for (const Ring& ring : object.outline) points.insert(points.end(), ring.corners.begin(), ring.corners.end());
  object.outline = {{corners_of(smallest_rectangle(std::move(points)))}};
  object.box = bounds_of(object.outline);
  return to_pixels.undo(std::move(object));
}

}  // namespace darkling

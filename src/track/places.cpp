#include "track/places.hpp"

#include <algorithm>
#include <cmath>

#include "base/error.hpp"
#include "geometry/polygon.hpp"

namespace darkling {
namespace {

Polygon corners_in_pixels(Polygon corners, std::optional<Size> frame, std::string_view kind) {
  const Vertex first = corners.front();
  const bool are_fractions = std::ranges::all_of(corners, [](Vertex at) { return at.x <= 1 && at.y <= 1; });
  for (const Vertex at : corners) {
    if (!are_fractions && ((at.x > 0 && at.x < 1) || (at.y > 0 && at.y < 1)))
      fail("the {} from ({}, {}) mixes fractions with pixels; give all its numbers in pixels, or all from 0 to 1", kind,
           first.x, first.y);
  }
  if (!frame && are_fractions)
    fail("the {} from ({}, {}) is in fractions, so the frame's size must be given", kind, first.x, first.y);
  if (!frame) return corners;
  const auto width = static_cast<float>(frame->width);
  const auto height = static_cast<float>(frame->height);
  if (are_fractions) {
    for (Vertex& at : corners) at = {at.x * width, at.y * height};
  }
  // No centre of a box lies on the frame's edge, let alone beyond it.
  const Polygon inside =
      clip_polygon(corners, corners_of(CentredBox::from_edges(0.5f, 0.5f, width - 0.5f, height - 0.5f)));
  if (inside.empty() || (corners.size() > 2 && signed_area(inside) == 0))
    fail(
        "the {} from ({}, {}) lies outside the frame, which is {}x{} pixels, or on its edge; give pixels within it, or "
        "fractions from 0 to 1",
        kind, first.x, first.y, frame->width, frame->height);
  return corners;
}

}  // namespace

CountingPlaces::CountingPlaces(std::vector<CountingLine> given_lines, std::vector<CountingZone> given_zones)
    : lines(std::move(given_lines)), zones(std::move(given_zones)) {
  for (const auto& [from, to] : lines) {
    if (!std::isnormal(std::hypot(to.x - from.x, to.y - from.y)))
      fail("the line from ({}, {}) to ({}, {}) has no direction; give two different points", from.x, from.y, to.x,
           to.y);
  }
  for (CountingZone& zone : zones) {
    if (zone.size() == 2) zone = corners_of(CentredBox::from_edges(zone[0].x, zone[0].y, zone[1].x, zone[1].y));
    if (zone.empty() || !std::isnormal(signed_area(zone)))
      fail("a zone has no area; give two opposite corners, or three or more in the order of a walk around it");
  }
}

CountingPlaces CountingPlaces::in_pixels(std::optional<Size> frame) const {
  CountingPlaces placed = *this;
  for (CountingLine& line : placed.lines) {
    const Polygon ends = corners_in_pixels({line.from, line.to}, frame, "line");
    line = {ends[0], ends[1]};
  }
  for (CountingZone& zone : placed.zones) zone = corners_in_pixels(zone, frame, "zone");
  return placed;
}

float distance_from(const CountingLine& line, Vertex point) {
  const float across = line.to.x - line.from.x;
  const float down = line.to.y - line.from.y;
  return (across * (point.y - line.from.y) - down * (point.x - line.from.x)) / std::hypot(across, down);
}

// By the even-odd rule.
bool lies_in_zone(Vertex point, const CountingZone& zone) {
  bool inside = false;
  for (std::size_t i = 0; i < zone.size(); ++i) {
    const Vertex a = zone[i];
    const Vertex b = zone[(i + 1) % zone.size()];
    if ((a.y > point.y) != (b.y > point.y) && point.x < a.x + (point.y - a.y) / (b.y - a.y) * (b.x - a.x))
      inside = !inside;
  }
  return inside;
}

}  // namespace darkling

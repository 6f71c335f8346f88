// The area, centre and angle of a detected object.
#include <cmath>
#include <numbers>

#include "geometry/polygon.hpp"

namespace darkling {

float DetectedObject::area() const {
  if (mask.picture.width > 0) return static_cast<float>(mask.area());
  return corners.empty() ? box.width * box.height : static_cast<float>(std::abs(signed_area(corners)));
}

Vertex DetectedObject::centre() const {
  double x = 0;
  double y = 0;
  double weight = 0;
  const auto add = [&](double own_x, double own_y, double own_weight) {
    x += own_x * own_weight;
    y += own_y * own_weight;
    weight += own_weight;
  };
  for (const auto& [column, top, bottom] : mask.runs) add(column + 0.5, (top + bottom) / 2.0, bottom - top);
  for (const Vertex corner : corners) add(corner.x, corner.y, 1);
  if (weight == 0) return {box.left + box.width / 2, box.top + box.height / 2};
  return {static_cast<float>(x / weight), static_cast<float>(y / weight)};
}

std::optional<float> DetectedObject::angle() const {
  if (corners.size() < 2) return std::nullopt;
  const float turn = std::atan2(corners[1].y - corners[0].y, corners[1].x - corners[0].x);
  const float degrees = std::remainder(turn * 180 / std::numbers::pi_v<float>, 180.0f);
  return degrees <= -90 ? 90 : degrees;
}

}  // namespace darkling

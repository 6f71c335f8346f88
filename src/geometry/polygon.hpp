// Plane geometry, in any one unit.
#pragma once

#include <span>

#include "geometry/instance.hpp"

namespace darkling {

/// Positive if the corners run clockwise on a screen.
double signed_area(std::span<const Vertex> polygon);
/// Less its holes.
double area_of(std::span<const Ring> outline);
CentredBox bounds_of(std::span<const Ring> outline);
Polygon corners_of(const CentredBox& box);
/// Turned clockwise about its centre.
Polygon corners_of(const CentredBox& box, double radians);
/// The part of any polygon that lies in a convex one.
Polygon clip_polygon(std::span<const Vertex> polygon, std::span<const Vertex> convex);
float distance_to_segment(Vertex point, Vertex from, Vertex to);
/// With few enough corners to be corrected by hand, and without specks and pinholes. It is in pixels.
std::vector<Ring> simplified(std::span<const Ring> outline);
/// The exact intersection over union.
double convex_iou(std::span<const Vertex> a, std::span<const Vertex> b);
/// Allows for corners that were rounded to whole pixels, if pixels are the unit.
bool is_rectangle(std::span<const Vertex> polygon);

/// Whether any side runs neither across nor down, by over a pixel.
bool is_tilted(std::span<const Vertex> polygon);

struct RotatedBox {
  CentredBox box;
  float angle = 0;  // Of its width, clockwise from the x axis.
};
/// The one of least area around the points.
RotatedBox smallest_rectangle(Polygon points);

/// Clockwise, with a long side first.
Polygon corners_of(RotatedBox rectangle);
/// Gives an object, which is in fractions of the picture, the rectangle around its outline or else its box.
Instance as_rotated_box(Instance object, Size picture);

}  // namespace darkling

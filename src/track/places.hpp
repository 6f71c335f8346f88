// The lines and zones at which objects are counted.
#pragma once

#include "darkling/counter.hpp"

namespace darkling {

struct CountingPlaces {
  /// Throws if one has no direction or no area.
  CountingPlaces(std::vector<CountingLine> given_lines, std::vector<CountingZone> given_zones);

  /// Throws if one lies outside the frame, or is in fractions of a frame that is not known.
  CountingPlaces in_pixels(std::optional<Size> frame) const;

  std::vector<CountingLine> lines;
  std::vector<CountingZone> zones;  // As polygons.
};

/// Positive to the right of someone who walks along the line on a screen.
float distance_from(const CountingLine& line, Vertex point);
bool lies_in_zone(Vertex point, const CountingZone& zone);

}  // namespace darkling

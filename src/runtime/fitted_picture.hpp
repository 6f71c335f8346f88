// A picture of bytes, with the way in which it is resized, for devices that do that themselves.
#pragma once

#include <vector>

#include "darkling/image.hpp"

namespace darkling {

/// Where a cell lies along one axis of a source.
struct Tap {
  int index;     // -1 outside the source.
  float weight;  // Of the next cell.
};

/// It has the input's channels, and a tap for each of the input's rows and columns.
struct FittedPicture {
  ImageView image;
  std::vector<Tap> rows;
  std::vector<Tap> columns;
};

}  // namespace darkling

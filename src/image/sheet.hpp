// Thumbnails, and sheets of them.
#pragma once

#include "darkling/image.hpp"

namespace darkling {

struct SheetCell {
  Image image;
  std::string caption;
  Colour colour = {};
};

/// Pictures in a grid, each above its caption.
Image contact_sheet(std::span<const SheetCell> cells, int columns);

/// An RGB copy whose longer side is `side`.
Image thumbnail(const Image& image, int side);

}  // namespace darkling

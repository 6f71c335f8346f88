// Drawing on RGB pictures.
#pragma once

#include <span>
#include <string>

#include "darkling/image.hpp"
#include "darkling/shapes.hpp"

namespace darkling {

Colour class_colour(int class_id);
/// Of what draw_text() would draw.
int text_width(std::string_view text, int height);

enum class LabelEdge { top, bottom };

/// An outline with a label, which may be empty.
void draw_box(Image& image, Box box, std::string_view label, Colour colour, LabelEdge edge = LabelEdge::top);

/// One closed line.
void draw_polygon(Image& image, std::span<const Vertex> corners, Colour colour);

struct Mark {
  DetectedObject object;  // Its mask may be for another size of the picture.
  std::string label;
  Colour colour;
  LabelEdge edge = LabelEdge::top;  // Where the label goes, if there is room.
};

/// Each one's box or corners, and its mask or keypoints. Earlier ones lie on top, and have the first choice of a place
/// for their label. A label that would hide another, or an object, is left out.
void draw_marks(Image& image, std::span<const Mark> marks);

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

// Lines, dots, masks and text on RGB pictures. All is clipped to the picture, and edges are smoothed.
#pragma once

#include <span>

#include "darkling/shapes.hpp"

namespace darkling {

inline constexpr Colour kWhite = {255, 255, 255};
inline constexpr Colour kInk = {15, 23, 42};

struct Pen {
  Colour colour;
  float width = 1;
  float opacity = 1;
};

/// The width of a line and the height of a text that suit a picture's size.
float line_width_for(const Image& image);
int text_height_for(const Image& image);

/// With round ends, so one without length is a dot.
void draw_line(Image& image, Vertex from, Vertex to, const Pen& pen);
void draw_polygon(Image& image, std::span<const Vertex> corners, const Pen& pen);
void fill_box(Image& image, Box box, Colour colour);
/// On whole pixels, within the box.
void draw_box(Image& image, Box box, const Pen& pen);
/// A tint with a solid rim. The mask may be for another size of the picture.
void draw_mask(Image& image, const Mask& mask, const Pen& pen);

/// Whether the font has every letter of it.
bool can_draw(std::string_view text);
/// Of what draw_text() would draw.
int text_width(std::string_view text, int height);

}  // namespace darkling

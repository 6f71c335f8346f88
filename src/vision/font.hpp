#pragma once

#include <array>
#include <string_view>

#include "darkling/image.hpp"

namespace darkling {

using Colour = std::array<std::uint8_t, 3>;

/// Text is UTF-8, and `height` is that of a line in pixels.
int text_width(std::string_view text, int height);
/// On an RGB picture, clipped to it.
void draw_text(Image& image, std::string_view text, int left, int top, int height, Colour colour);

}  // namespace darkling

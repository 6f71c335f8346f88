// Text on pictures, in the embedded font.
#pragma once

#include <array>
#include <string_view>

#include "darkling/image.hpp"

namespace darkling {

/// Of what draw_text() would draw.
int text_width(std::string_view text, int height);

}  // namespace darkling

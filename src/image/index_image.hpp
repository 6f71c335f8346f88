// Pictures whose pixels are labels and not light, so that they must be read exactly as they are stored.
#pragma once

#include <cstdint>
#include <filesystem>
#include <vector>

#include "darkling/image.hpp"

namespace darkling {

struct IndexImage {
  Size size;
  /// Row by row: a grey level of up to 16 bits, a place in the palette, or a colour as 0xRRGGBB. Transparent is 0.
  std::vector<std::uint32_t> values;
  std::vector<std::uint32_t> palette = {};
  bool is_colour = false;  // The values are colours, and not all of them grey.
  bool is_exact = true;    // Only those of a PNG are.
};

IndexImage load_index_image(const std::filesystem::path& path);

}  // namespace darkling

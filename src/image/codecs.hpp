// Picture formats. Decoders give the channels that the file has, and throw an Error without the file's name.
#pragma once

#include <string>
#include <string_view>

#include "darkling/image.hpp"

namespace darkling {

struct Decoded {
  Image image;
  int orientation = 1;  // As in EXIF.
};

Decoded decode_jpeg(std::string_view bytes);
Decoded decode_png(std::string_view bytes);
Decoded decode_webp(std::string_view bytes);
Decoded decode_tiff(std::string_view bytes);
Decoded decode_bmp(std::string_view bytes);
Decoded decode_pnm(std::string_view bytes);

std::string encode_png(const Image& image);

/// Recognises the format by content. The result is upright and has `channels` channels.
Image decode_picture(std::string_view bytes, int channels);

/// Sizes an image that is about to be decoded, within the limits on pictures and memory.
Image allocate_image(std::int64_t width, std::int64_t height, int channels);
/// From an EXIF block, with or without its "Exif" prefix.
int exif_orientation(std::string_view block);

}  // namespace darkling

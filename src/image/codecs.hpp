// Picture formats. Decoders give the channels that the file has, and throw an Error without the file's name.
#pragma once

#include <string>
#include <string_view>

#include "base/numbers.hpp"
#include "darkling/image.hpp"

namespace darkling {

struct Decoded {
  Image image;
  int orientation = 1;  // As in EXIF.
  int bits_used = 16;   // If it has 16, and was brightened for using fewer.
};

Decoded decode_jpeg(std::string_view bytes);
Decoded decode_png(std::string_view bytes);
Decoded decode_webp(std::string_view bytes);
Decoded decode_tiff(std::string_view bytes);
Decoded decode_gif(std::string_view bytes);
/// HEIC and AVIF.
Decoded decode_heif(std::string_view bytes);
Decoded decode_bmp(std::string_view bytes);
Decoded decode_pnm(std::string_view bytes);

/// JPEG or PNG, as the name ends. A short comment goes near the start.
std::string encode_picture(const std::filesystem::path& path, const Image& image, std::string_view comment = {});
std::string encode_png(const Image& image);
/// These take the bytes of a file.
std::string with_png_comment(std::string bytes, std::string_view comment);
std::string with_jpeg_comment(std::string bytes, std::string_view comment);

/// Fills the image from samples of 16 bits. Sensors often use only the low 8, 10, 12 or 14, which are then the ones
/// kept.
void reduce_depth(std::span<const std::uint16_t> samples, Decoded& decoded);

inline constexpr Index kMostPixelsInPicture = 500'000'000;

class TooManyPixels : public Error {
 public:
  using Error::Error;
};

/// Recognises the format by content. The result is upright and has `channels` channels.
Image decode_picture(std::string_view bytes, int channels, const MessageHandler& note = {},
                     Index most_pixels = kMostPixelsInPicture);

/// Sizes an image that is about to be decoded, within the limits on pictures and memory.
Image allocate_image(std::int64_t width, std::int64_t height, int channels);
/// For a library's callback: moves up to `count` bytes from the front of `rest`, and returns how many.
inline std::size_t take_bytes(std::string_view& rest, void* to, std::size_t count) {
  const std::size_t copied = rest.copy(static_cast<char*>(to), count);
  rest.remove_prefix(copied);
  return copied;
}
/// From an EXIF block, with or without its "Exif" prefix.
int exif_orientation(std::string_view block);

}  // namespace darkling

// Picture formats. Decoders give the channels that the file has, and throw an Error without the file's name.
#pragma once

#include <string>
#include <string_view>

#include "base/numbers.hpp"
#include "image/deep.hpp"

namespace darkling {

struct Decoded {
  Image image;
  int orientation = 1;                   // As in EXIF.
  std::optional<DeepSamples> deep = {};  // In place of the image, if it has more than 8 bits.
  std::optional<float> depth = {};       // How many values those can take, if the file states that.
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

inline constexpr Index kMostPixelsInPicture = 500'000'000;

class TooManyPixels : public Error {
 public:
  using Error::Error;
};

/// So many bytes from the start of a file are enough for the next two.
inline constexpr Index kPictureHeadBytes = 4096;
bool starts_like_picture(std::string_view head);
bool is_animated_png(std::string_view head);

/// Recognises the format by content. The result is upright and has `channels` channels.
Image decode_picture(std::string_view bytes, int channels, Index most_pixels = kMostPixelsInPicture);

void require_room_for_picture(std::int64_t width, std::int64_t height, int bytes_in_pixel);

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

#include "image/codecs.hpp"

#include <bit>

#include "base/error.hpp"
#include "image/pixels.hpp"
#include "platform/whole_files.hpp"

namespace darkling {
namespace {

/// Every decoder asks allocate_image() before it reads a pixel, so that is where a caller's own limit acts.
thread_local Index pixel_limit = kMostPixelsInPicture;

struct PixelLimit {
  explicit PixelLimit(Index most) { pixel_limit = std::min(most, kMostPixelsInPicture); }
  ~PixelLimit() { pixel_limit = kMostPixelsInPicture; }
};

Decoded decode_by_content(std::string_view bytes) {
  if (bytes.starts_with("\xff\xd8\xff")) return decode_jpeg(bytes);
  if (bytes.starts_with("\x89PNG")) return decode_png(bytes);
  if (bytes.starts_with("RIFF") && bytes.find("WEBP") == 8) return decode_webp(bytes);
  if (bytes.starts_with("II") || bytes.starts_with("MM")) return decode_tiff(bytes);
  if (bytes.starts_with("GIF8")) return decode_gif(bytes);
  if (bytes.substr(0, 8).ends_with("ftyp")) return decode_heif(bytes);
  if (bytes.starts_with("BM")) return decode_bmp(bytes);
  if (bytes.size() > 1 && bytes[0] == 'P' && bytes[1] >= '1' && bytes[1] <= '6') return decode_pnm(bytes);
  if (bytes.empty()) fail("is empty; expected a picture");
  fail("is {}not a picture in a known format (JPEG, PNG, WebP, HEIC, AVIF, TIFF, GIF, BMP or PNM)",
       trim(bytes).starts_with('<') ? "a web page, " : "");
}

}  // namespace

Image allocate_image(std::int64_t width, std::int64_t height, int channels) {
  if (width < 1 || height < 1) fail("is {}x{} pixels; at least 1x1 is needed", width, height);
  if (static_cast<double>(width) * static_cast<double>(height) > static_cast<double>(pixel_limit)) {
    throw TooManyPixels(fmt::format("is {}x{} pixels, over the limit of {} megapixels", width, height,
                                    static_cast<double>(pixel_limit) / 1e6));
  }
  require_memory(width * height * channels, "the picture", "make it smaller");
  return {static_cast<int>(width), static_cast<int>(height), channels,
          std::vector<std::uint8_t>(width * height * channels)};
}

// The libraries for EXIF are under the LGPL or the GPL, which would bind everyone who ships Darkling.
int exif_orientation(std::string_view block) {
  constexpr std::size_t kEntryBytes = 12;
  constexpr std::size_t kOrientationTag = 0x112;
  if (constexpr std::string_view kPrefix("Exif\0\0", 6); block.starts_with(kPrefix))
    block.remove_prefix(kPrefix.size());
  if (!block.starts_with("II") && !block.starts_with("MM")) return 1;
  // It is a TIFF: a header, and a directory of entries with a tag, a type, a count and a value.
  const auto number = [&](std::size_t start, std::size_t size) {
    std::size_t value = 0;
    for (std::size_t i = 0; i < size && start + size <= block.size(); ++i)
      value = value << 8 | static_cast<unsigned char>(block[start + (block[0] == 'M' ? i : size - 1 - i)]);
    return value;
  };
  const std::size_t directory = number(4, 4);
  for (std::size_t i = 0; i < number(directory, 2); ++i) {
    const std::size_t entry = directory + 2 + i * kEntryBytes;
    if (number(entry, 2) == kOrientationTag) return std::max(static_cast<int>(number(entry + 8, 2)), 1);
  }
  return 1;
}

void reduce_depth(std::span<const std::uint16_t> samples, Decoded& decoded) {
  const auto is_alpha = [&](std::size_t i) { return decoded.image.channels == 4 && i % 4 == 3; };
  unsigned all_bits = 0;
  for (std::size_t i = 0; i < samples.size(); ++i) all_bits |= is_alpha(i) ? 0 : samples[i];
  if (all_bits != 0) decoded.bits_used = std::max(8, round_up(static_cast<int>(std::bit_width(all_bits)), 2));
  for (std::size_t i = 0; i < samples.size(); ++i)
    decoded.image.pixels[i] = static_cast<std::uint8_t>(samples[i] >> (is_alpha(i) ? 8 : decoded.bits_used - 8));
}

Image decode_picture(std::string_view bytes, int channels, const MessageHandler& note, Index most_pixels) {
  const PixelLimit limit(most_pixels);
  Decoded decoded = decode_by_content(bytes);
  if (decoded.bits_used < 16)
    log_warning(note, "is a 16-bit picture that uses only {} bits, so it is scaled from those", decoded.bits_used);
  return with_channels(upright(std::move(decoded.image), decoded.orientation), channels);
}

Image decode_image(std::string_view bytes, int channels) {
  try {
    return decode_picture(bytes, channels);
  } catch (const Error& error) {
    fail("the picture {}", error.what());
  }
}

Image load_image(const std::filesystem::path& path, int channels, const MessageHandler& on_message) {
  const std::string bytes = read_file(path);
  try {
    return decode_picture(bytes, channels,
                          [&](const std::string& note) { log_warning(on_message, "{}: {}", path, note); });
  } catch (const Error& error) {
    fail("{}: {}", path, error.what());
  }
}

std::string encode_picture(const std::filesystem::path& path, const Image& image, std::string_view comment) {
  constexpr int kQuality = 92;
  require_valid(image);
  const std::string extension = extension_of(path);
  if (extension != ".png" && extension != ".jpg" && extension != ".jpeg") {
    fail("{}: cannot write this kind of picture; end the name in .png or .jpg", path);
  }
  std::string bytes = extension == ".png" ? encode_png(image) : encode_jpeg(image, kQuality);
  if (comment.empty()) return bytes;
  return (extension == ".png" ? with_png_comment : with_jpeg_comment)(std::move(bytes), comment);
}

void save_image(const std::filesystem::path& path, const Image& image) {
  write_file(path, encode_picture(path, image));
}

}  // namespace darkling

#include "image/codecs.hpp"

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

using PictureDecoder = Decoded (*)(std::string_view bytes);

/// Videos and the raw files of some cameras are in the same kind of container, under other brands.
bool has_heif_brand(std::string_view bytes) {
  constexpr std::size_t kBrandBytes = 4;
  if (bytes.size() < 3 * kBrandBytes || bytes.substr(kBrandBytes, kBrandBytes) != "ftyp") return false;
  const std::string_view brands = bytes.substr(0, static_cast<unsigned char>(bytes[3]));
  return std::ranges::any_of(std::array{"mif1", "heic", "heix", "avif"},
                             [&](const char* brand) { return brands.find(brand) != std::string_view::npos; });
}

PictureDecoder decoder_for(std::string_view bytes) {
  using namespace std::string_view_literals;
  if (bytes.starts_with("\xff\xd8\xff")) return decode_jpeg;
  if (bytes.starts_with("\x89PNG")) return decode_png;
  if (bytes.starts_with("RIFF") && bytes.find("WEBP") == 8) return decode_webp;
  if (bytes.starts_with("II") || bytes.starts_with("MM\0"sv)) return decode_tiff;
  if (bytes.starts_with("GIF8")) return decode_gif;
  if (has_heif_brand(bytes)) return decode_heif;
  if (bytes.starts_with("BM")) return decode_bmp;
  if (bytes.size() > 1 && bytes[0] == 'P' && bytes[1] >= '1' && bytes[1] <= '6') return decode_pnm;
  return nullptr;
}

Decoded decode_by_content(std::string_view bytes) {
  if (const PictureDecoder decode = decoder_for(bytes)) return decode(bytes);
  if (bytes.empty()) fail("is empty; expected a picture");
  fail("is {}not a picture in a known format (JPEG, PNG, WebP, HEIC, AVIF, TIFF, GIF, BMP or PNM)",
       trim(bytes).starts_with('<') ? "a web page, " : "");
}

}  // namespace

bool starts_like_picture(std::string_view head) { return decoder_for(head) != nullptr; }

void require_room_for_picture(std::int64_t width, std::int64_t height, int bytes_in_pixel) {
  if (width < 1 || height < 1) fail("is {}x{} pixels; at least 1x1 is needed", width, height);
  if (static_cast<double>(width) * static_cast<double>(height) > static_cast<double>(pixel_limit)) {
    throw TooManyPixels(fmt::format("is {}x{} pixels, over the limit of {} megapixels", width, height,
                                    static_cast<double>(pixel_limit) / 1e6));
  }
  require_memory(width * height * bytes_in_pixel, "the picture", "make it smaller");
}

Image allocate_image(std::int64_t width, std::int64_t height, int channels) {
  require_room_for_picture(width, height, channels);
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

Image decode_picture(std::string_view bytes, int channels, Index most_pixels) {
  const PixelLimit limit(most_pixels);
  Decoded decoded = decode_by_content(bytes);
  if (decoded.deep) return to_image(upright(std::move(*decoded.deep), decoded.orientation), channels, decoded.depth);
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
    Image image = decode_picture(bytes, channels);
    if (image.deep) {
      log_info(on_message, "{}: has more than 8 bits, and is scaled from {:g} to {:g} unless a model has its own range",
               path, image.deep->shown.black, image.deep->shown.white);
    }
    return image;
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

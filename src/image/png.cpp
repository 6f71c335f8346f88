// PNG in and out, through libpng.
#include <png.h>

#include <csetjmp>

#include <zlib.h>
#include "base/error.hpp"
#include "image/codecs.hpp"
#include "image/pixels.hpp"

namespace darkling {
namespace {

/// libpng's simple interface would apply gamma to 16-bit files, which Darknet does not.
class PngReader {
 public:
  explicit PngReader(std::string_view bytes)
      : rest_(bytes),
        png_(png_create_read_struct(PNG_LIBPNG_VER_STRING, this, on_error, [](png_structp, const char*) {})),
        info_(png_create_info_struct(png_)) {
    png_set_read_fn(png_, this, supply);
  }
  ~PngReader() { png_destroy_read_struct(&png_, &info_, nullptr); }
  PngReader(const PngReader&) = delete;
  PngReader& operator=(const PngReader&) = delete;

  Decoded read() {
    int passes = 1;
    guarded([&] {
      png_read_info(png_, info_);
      png_set_expand(png_);
      png_set_swap(png_);
      if (png_get_color_type(png_, info_) != PNG_COLOR_TYPE_GRAY || png_get_valid(png_, info_, PNG_INFO_tRNS) != 0) {
        png_set_gray_to_rgb(png_);
      }
      passes = png_set_interlace_handling(png_);
      png_read_update_info(png_, info_);
    });
    const png_uint_32 width = png_get_image_width(png_, info_);
    const png_uint_32 height = png_get_image_height(png_, info_);
    const int channels = png_get_channels(png_, info_);
    Decoded decoded;
    if (png_get_bit_depth(png_, info_) == 16) {
      std::vector<float>& values = decoded.deep.emplace(allocate_samples(width, height, channels)).values;
      std::vector<std::uint16_t> stored(values.size());
      read_rows(reinterpret_cast<png_bytep>(stored.data()), passes);
      std::ranges::copy(stored, values.begin());
    } else {
      decoded.image = allocate_image(width, height, channels);
      read_rows(decoded.image.pixels.data(), passes);
    }
    png_uint_32 size = 0;
    if (png_bytep exif = nullptr; png_get_eXIf_1(png_, info_, &size, &exif) != 0) {
      decoded.orientation = exif_orientation({reinterpret_cast<const char*>(exif), size});
    }
    return decoded;
  }

 private:
  void read_rows(png_bytep rows, int passes) {
    guarded([&] {
      for (int pass = 0; pass < passes; ++pass) {
        for (png_uint_32 y = 0; y < png_get_image_height(png_, info_); ++y)
          png_read_row(png_, rows + y * png_get_rowbytes(png_, info_), nullptr);
      }
      png_read_end(png_, info_);
    });
  }

  /// Errors arrive by a jump, so `work` must own nothing.
  template <class Work>
  void guarded(const Work& work) {
    if (setjmp(png_jmpbuf(png_)) != 0) fail("is a damaged PNG: {}", message_);
    work();
  }

  static void on_error(png_structp png, const char* message) {
    static_cast<PngReader*>(png_get_error_ptr(png))->message_ = message;
    png_longjmp(png, 1);
  }

  static void supply(png_structp png, png_bytep to, std::size_t count) {
    std::string_view& rest = static_cast<PngReader*>(png_get_io_ptr(png))->rest_;
    if (take_bytes(rest, to, count) < count) png_error(png, "the file is cut short");
  }

  std::string_view rest_;
  std::string message_;
  png_structp png_;
  png_infop info_;
};

}  // namespace

// A chunk is a length, a name, its data and a checksum. That of an animation starts with the count of its frames.
bool is_animated_png(std::string_view head) {
  constexpr std::size_t kSignatureBytes = 8;
  constexpr std::size_t kEmptyChunkBytes = 12;
  if (!head.starts_with("\x89PNG")) return false;
  const auto number = [&](std::size_t at) { return png_get_uint_32(reinterpret_cast<png_const_bytep>(&head[at])); };
  for (std::size_t at = kSignatureBytes; at + kEmptyChunkBytes <= head.size(); at += kEmptyChunkBytes + number(at)) {
    if (head.substr(at + 4, 4) == "acTL") return number(at + 8) > 1;
  }
  return false;
}

Decoded decode_png(std::string_view bytes) {
  if (is_animated_png(bytes)) fail("is an animated PNG; a still picture is needed");
  return PngReader(bytes).read();
}

std::string encode_png(const Image& image) {
  png_image png{};
  png.version = PNG_IMAGE_VERSION;
  png.width = image.width;
  png.height = image.height;
  png.format = image.channels == 1 ? PNG_FORMAT_GRAY : image.channels == 3 ? PNG_FORMAT_RGB : PNG_FORMAT_RGBA;
  png_alloc_size_t size = PNG_IMAGE_PNG_SIZE_MAX(png);
  std::string bytes(size, '\0');
  if (png_image_write_to_memory(&png, bytes.data(), &size, 0, image.pixels.data(), 0, nullptr) == 0) {
    fail("cannot encode a PNG: {}", png.message);
  }
  bytes.resize(size);
  return bytes;
}

std::string with_png_comment(std::string bytes, std::string_view comment) {
  constexpr std::size_t kAfterHeader = 33;
  const auto big_endian = [](std::size_t number) {
    std::string four(4, '\0');
    png_save_uint_32(reinterpret_cast<png_bytep>(four.data()), static_cast<png_uint_32>(number));
    return four;
  };
  const std::string chunk = std::string("tEXtComment") + '\0' + std::string(comment);
  const uLong checksum = crc32_z(0, reinterpret_cast<const Bytef*>(chunk.data()), chunk.size());
  return std::move(bytes.insert(kAfterHeader, big_endian(chunk.size() - 4) + chunk + big_endian(checksum)));
}

}  // namespace darkling

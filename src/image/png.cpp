#include <png.h>

#include <csetjmp>
#include <cstring>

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
      png_set_strip_16(png_);
      if (png_get_color_type(png_, info_) != PNG_COLOR_TYPE_GRAY || png_get_valid(png_, info_, PNG_INFO_tRNS) != 0) {
        png_set_gray_to_rgb(png_);
      }
      passes = png_set_interlace_handling(png_);
      png_read_update_info(png_, info_);
    });
    Decoded decoded = {allocate_image(png_get_image_width(png_, info_), png_get_image_height(png_, info_),
                                      png_get_channels(png_, info_))};
    guarded([&] {
      for (int pass = 0; pass < passes; ++pass) {
        for (int y = 0; y < decoded.image.height; ++y) png_read_row(png_, pixel_at(decoded.image, 0, y), nullptr);
      }
      png_read_end(png_, info_);
    });
    png_uint_32 size = 0;
    if (png_bytep exif = nullptr; png_get_eXIf_1(png_, info_, &size, &exif) != 0) {
      decoded.orientation = exif_orientation({reinterpret_cast<const char*>(exif), size});
    }
    return decoded;
  }

 private:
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
    if (count > rest.size()) png_error(png, "the file is cut short");
    std::memcpy(to, rest.data(), count);
    rest.remove_prefix(count);
  }

  std::string_view rest_;
  std::string message_;
  png_structp png_;
  png_infop info_;
};

}  // namespace

Decoded decode_png(std::string_view bytes) { return PngReader(bytes).read(); }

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

}  // namespace darkling

#include "image/index_image.hpp"

#include <png.h>

#include <csetjmp>

#include "base/error.hpp"
#include "image/codecs.hpp"
#include "platform/whole_files.hpp"

namespace darkling {
namespace {

constexpr std::uint32_t kWhiteValue = 0xffffff;
constexpr std::uint32_t kGreyStep = 0x010101;

std::uint32_t as_value(std::uint32_t red, std::uint32_t green, std::uint32_t blue) {
  return red << 16 | green << 8 | blue;
}

/// Reads a palette's places, or grey of any depth, without expanding them.
class PngSamples {
 public:
  explicit PngSamples(std::string_view bytes)
      : rest_(bytes),
        png_(png_create_read_struct(
            PNG_LIBPNG_VER_STRING, nullptr, [](png_structp png, const char*) { png_longjmp(png, 1); },
            [](png_structp, const char*) {})),
        info_(png_create_info_struct(png_)) {
    png_set_read_fn(png_, &rest_, [](png_structp png, png_bytep to, std::size_t count) {
      if (take_bytes(*static_cast<std::string_view*>(png_get_io_ptr(png)), to, count) < count) png_error(png, "");
    });
  }
  ~PngSamples() { png_destroy_read_struct(&png_, &info_, nullptr); }
  PngSamples(const PngSamples&) = delete;
  PngSamples& operator=(const PngSamples&) = delete;

  /// Nothing for a PNG of another type.
  std::optional<IndexImage> read() {
    guarded([&] { png_read_info(png_, info_); });
    const int type = png_get_color_type(png_, info_);
    if (type != PNG_COLOR_TYPE_GRAY && type != PNG_COLOR_TYPE_PALETTE) return std::nullopt;
    const bool is_deep = png_get_bit_depth(png_, info_) == 16;
    Image stored = allocate_image(png_get_image_width(png_, info_), png_get_image_height(png_, info_), is_deep ? 2 : 1);
    guarded([&] {
      png_set_packing(png_);
      const int passes = png_set_interlace_handling(png_);
      png_read_update_info(png_, info_);
      for (int pass = 0; pass < passes; ++pass) {
        for (int y = 0; y < stored.height; ++y)
          png_read_row(png_, stored.pixels.data() + y * png_get_rowbytes(png_, info_), nullptr);
      }
    });
    IndexImage image = allocate_like(stored);
    for (std::size_t i = 0; i < image.values.size(); ++i)
      image.values[i] = is_deep ? png_get_uint_16(&stored.pixels[2 * i]) : stored.pixels[i];
    png_colorp colours = nullptr;
    if (int count = 0; type == PNG_COLOR_TYPE_PALETTE && png_get_PLTE(png_, info_, &colours, &count) != 0) {
      for (const png_color& one : std::span(colours, count))
        image.palette.push_back(as_value(one.red, one.green, one.blue));
    }
    return image;
  }

  static IndexImage allocate_like(const Image& image) {
    const Index count = Index{image.width} * image.height;
    require_memory(count * Index{sizeof(std::uint32_t)}, "the mask", "make it smaller");
    return {{image.width, image.height}, std::vector<std::uint32_t>(count)};
  }

 private:
  /// Errors arrive by a jump, so `work` must own nothing.
  void guarded(const auto& work) {
    if (setjmp(png_jmpbuf(png_)) != 0) fail("is a damaged PNG");
    work();
  }

  std::string_view rest_;
  png_structp png_;
  png_infop info_;
};

/// The pixels of a PNG with colour or alpha, in four channels. Other readers would blend the two.
Image decode_rgba_png(std::string_view bytes) {
  png_image png{};
  png.version = PNG_IMAGE_VERSION;
  const std::unique_ptr<png_image, void (*)(png_imagep)> owner(&png, png_image_free);
  if (png_image_begin_read_from_memory(&png, bytes.data(), bytes.size()) == 0) fail("is a damaged PNG");
  png.format = PNG_FORMAT_RGBA;
  png.flags |= PNG_IMAGE_FLAG_16BIT_sRGB;
  Image image = allocate_image(png.width, png.height, 4);
  if (png_image_finish_read(&png, nullptr, image.pixels.data(), 0, nullptr) == 0) fail("is a damaged PNG");
  return image;
}

IndexImage from_colours(const Image& colours) {
  constexpr int kHalfOpaque = 128;
  IndexImage image = PngSamples::allocate_like(colours);
  const auto pixel = [&](std::size_t i) { return &colours.pixels[i * colours.channels]; };
  const auto is_clear = [&](std::size_t i) { return colours.channels == 4 && pixel(i)[3] < kHalfOpaque; };
  bool has_clear = false;
  for (std::size_t i = 0; i < image.values.size(); ++i) has_clear = has_clear || is_clear(i);
  for (std::size_t i = 0; i < image.values.size(); ++i) {
    const std::uint32_t value = as_value(pixel(i)[0], pixel(i)[1], pixel(i)[2]);
    // On a transparent ground, black is paint too.
    image.values[i] = is_clear(i) ? 0 : value == 0 && has_clear ? kWhiteValue : value;
    image.is_colour = image.is_colour || image.values[i] % kGreyStep != 0;
  }
  for (std::uint32_t& value : image.values) value /= image.is_colour ? 1 : kGreyStep;
  return image;
}

}  // namespace

IndexImage load_index_image(const std::filesystem::path& path) {
  const std::string bytes = read_file(path);
  if (!bytes.starts_with("\x89PNG")) {
    IndexImage image = from_colours(load_image(path));
    image.is_exact = false;
    return image;
  }
  try {
    std::optional<IndexImage> image = PngSamples(bytes).read();
    return image ? std::move(*image) : from_colours(decode_rgba_png(bytes));
  } catch (const Error& error) {
    fail("{}: {}", path, error.what());
  }
}

}  // namespace darkling

// TIFF, through libtiff.
#include <tiffio.h>

#include <array>
#include <cstdio>
#include <memory>

#include <cstring>
#include "base/error.hpp"
#include "image/codecs.hpp"
#include "platform/machine.hpp"

namespace darkling {
namespace {

/// What libtiff's callbacks see.
struct TiffSource {
  std::string_view bytes;
  toff_t position = 0;
  std::array<char, 1024> error = {};

  static TiffSource& of(void* handle) { return *static_cast<TiffSource*>(handle); }

  static tmsize_t read(thandle_t handle, void* to, tmsize_t count) {
    TiffSource& source = of(handle);
    const std::size_t copied =
        source.bytes.copy(static_cast<char*>(to), count, std::min<toff_t>(source.position, source.bytes.size()));
    source.position += copied;
    return static_cast<tmsize_t>(copied);
  }

  static toff_t seek(thandle_t handle, toff_t offset, int origin) {
    TiffSource& source = of(handle);
    return source.position = offset + (origin == SEEK_CUR   ? source.position
                                       : origin == SEEK_END ? source.bytes.size()
                                                            : 0);
  }

  static int keep_error(TIFF* /*tiff*/, void* handle, const char* /*module*/, const char* format, va_list arguments) {
    static_cast<void>(std::vsnprintf(of(handle).error.data(), of(handle).error.size(), format, arguments));
    return 1;
  }

  std::unique_ptr<TIFF, void (*)(TIFF*)> open() {
    const std::unique_ptr<TIFFOpenOptions, void (*)(TIFFOpenOptions*)> options(TIFFOpenOptionsAlloc(),
                                                                               TIFFOpenOptionsFree);
    TIFFOpenOptionsSetErrorHandlerExtR(options.get(), keep_error, this);
    TIFFOpenOptionsSetWarningHandlerExtR(
        options.get(), [](TIFF*, void*, const char*, const char*, va_list) { return 1; }, nullptr);
    return {TIFFClientOpenExt(
                "TIFF", "rm", this, read, [](thandle_t, void*, tmsize_t) -> tmsize_t { return -1; }, seek,
                [](thandle_t) { return 0; }, [](thandle_t handle) -> toff_t { return of(handle).bytes.size(); },
                nullptr, nullptr, options.get()),
            TIFFClose};
  }
};

/// libtiff would keep the high byte of each sample. This takes them from its walk over strips, tiles and planes.
struct DeepTiff : TIFFRGBAImage {
  const std::uint32_t* raster = nullptr;
  std::vector<std::uint16_t> samples;  // RGBA.

  /// `planes` are those of red, green, blue and alpha, each `step` samples from pixel to pixel.
  void take(const std::uint32_t* place, Size size, std::int32_t from_skew, std::int32_t to_skew,
            std::array<const unsigned char*, 4> planes, Index step) {
    for (Index y = 0; y < size.height; ++y) {
      std::uint16_t* to = samples.data() + 4 * (place - raster + y * (size.width + to_skew));
      for (Index i = 0; i < Index{4} * size.width; ++i) {
        to[i] = 0xffff;
        if (planes[i % 4] != nullptr)
          std::memcpy(to + i, planes[i % 4] + 2 * step * (y * (size.width + from_skew) + i / 4), 2);
      }
    }
  }

  // NOLINTBEGIN(readability-non-const-parameter): these have libtiff's signatures.
  static void take_pixels(TIFFRGBAImage* image, std::uint32_t* place, std::uint32_t /*x*/, std::uint32_t /*y*/,
                          std::uint32_t across, std::uint32_t down, std::int32_t from_skew, std::int32_t to_skew,
                          unsigned char* from) {
    const Index next = image->photometric == PHOTOMETRIC_RGB ? 2 : 0;
    const bool has_alpha = image->alpha != 0 && image->samplesperpixel > 1 + next;
    static_cast<DeepTiff*>(image)->take(place, {static_cast<int>(across), static_cast<int>(down)}, from_skew, to_skew,
                                        {from, from + next, from + 2 * next, has_alpha ? from + 2 * next + 2 : nullptr},
                                        image->samplesperpixel);
  }

  static void take_planes(TIFFRGBAImage* image, std::uint32_t* place, std::uint32_t /*x*/, std::uint32_t /*y*/,
                          std::uint32_t across, std::uint32_t down, std::int32_t from_skew, std::int32_t to_skew,
                          unsigned char* red, unsigned char* green, unsigned char* blue, unsigned char* opacity) {
    static_cast<DeepTiff*>(image)->take(place, {static_cast<int>(across), static_cast<int>(down)}, from_skew, to_skew,
                                        {red, green, blue, opacity}, 1);
  }
  // NOLINTEND(readability-non-const-parameter)
};

bool read_tiff_pixels(TIFF* tiff, Decoded& decoded, char* error) {
  DeepTiff image{};
  if (TIFFRGBAImageBegin(&image, tiff, 1, error) == 0) return false;
  const std::unique_ptr<TIFFRGBAImage, void (*)(TIFFRGBAImage*)> cleanup(&image, TIFFRGBAImageEnd);
  // Asking for the file's own orientation gives the rows as stored: libtiff can mirror, but not turn.
  image.req_orientation = image.orientation;
  auto* raster = reinterpret_cast<std::uint32_t*>(decoded.image.pixels.data());
  const bool is_deep = image.bitspersample == 16 &&
                       (image.photometric == PHOTOMETRIC_RGB || image.photometric == PHOTOMETRIC_MINISBLACK);
  if (is_deep) {
    require_memory(2 * std::ssize(decoded.image.pixels), "the picture", "make it smaller");
    image.raster = raster;
    image.samples.resize(decoded.image.pixels.size());
    if (image.isContig != 0) image.put.contig = DeepTiff::take_pixels;
    if (image.isContig == 0) image.put.separate = DeepTiff::take_planes;
  }
  if (TIFFRGBAImageGet(&image, raster, decoded.image.width, decoded.image.height) == 0) return false;
  if (is_deep) reduce_depth(image.samples, decoded);
  return true;
}

}  // namespace

Decoded decode_tiff(std::string_view bytes) {
  TiffSource source = {bytes};
  const auto tiff = source.open();
  if (!tiff) fail("is a damaged TIFF: {}", source.error.data());
  std::uint32_t width = 0;
  std::uint32_t height = 0;
  std::uint16_t orientation = ORIENTATION_TOPLEFT;
  TIFFGetField(tiff.get(), TIFFTAG_IMAGEWIDTH, &width);
  TIFFGetField(tiff.get(), TIFFTAG_IMAGELENGTH, &height);
  TIFFGetField(tiff.get(), TIFFTAG_ORIENTATION, &orientation);

  // Told that the colours already include their alpha, libtiff leaves them as they are.
  std::uint16_t extras = 0;
  if (std::uint16_t* kinds = nullptr;
      TIFFGetField(tiff.get(), TIFFTAG_EXTRASAMPLES, &extras, &kinds) != 0 && extras == 1) {
    const std::uint16_t included = EXTRASAMPLE_ASSOCALPHA;
    TIFFSetField(tiff.get(), TIFFTAG_EXTRASAMPLES, 1, &included);
  }
  Decoded decoded = {allocate_image(width, height, 4), orientation};
  if (!read_tiff_pixels(tiff.get(), decoded, source.error.data()))
    fail("is a damaged or unusual TIFF: {}", source.error.data());
  return decoded;
}

}  // namespace darkling

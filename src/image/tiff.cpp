#include <tiffio.h>

#include <array>
#include <cstdio>
#include <memory>

#include "base/error.hpp"
#include "image/codecs.hpp"

namespace darkling {
namespace {

/// What libtiff's callbacks see.
struct TiffSource {
  std::string_view bytes;
  toff_t position = 0;
  std::array<char, 256> error = {};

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
  // Asking for the file's own orientation gives the rows as stored: libtiff can mirror, but not turn.
  Decoded decoded = {allocate_image(width, height, 4), orientation};
  if (TIFFReadRGBAImageOriented(tiff.get(), width, height,
                                reinterpret_cast<std::uint32_t*>(decoded.image.pixels.data()), orientation, 1) == 0) {
    fail("is a damaged or unusual TIFF: {}", source.error.data());
  }
  return decoded;
}

}  // namespace darkling

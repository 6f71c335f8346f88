// TIFF, through libtiff.
#include <tiffio.h>

#include <array>
#include <climits>
#include <cstdio>
#include <memory>

#include "base/error.hpp"
#include "image/codecs.hpp"
#include "image/tiff_samples.hpp"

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

Size size_of_tiff(TIFF* tiff) {
  const auto side = [&](ttag_t tag) {
    return static_cast<int>(std::min<std::uint32_t>(tiff_field<std::uint32_t>(tiff, tag), INT_MAX));
  };
  return {side(TIFFTAG_IMAGEWIDTH), side(TIFFTAG_IMAGELENGTH)};
}

/// Goes to the file's one page. Thumbnails, masks and the levels of a pyramid are none; slide scanners leave the last
/// unmarked, but tiled.
void select_only_page(TIFF* tiff, const char* error) {
  std::vector<tdir_t> pages;
  Size first;
  for (bool has_more = true; has_more;) {
    const Size size = size_of_tiff(tiff);
    const bool is_level = TIFFIsTiled(tiff) != 0 && size.width < first.width && size.height < first.height;
    if (!is_level &&
        (tiff_field<std::uint32_t>(tiff, TIFFTAG_SUBFILETYPE) & (FILETYPE_REDUCEDIMAGE | FILETYPE_MASK)) == 0) {
      if (pages.empty()) first = size;
      pages.push_back(TIFFCurrentDirectory(tiff));
    }
    has_more = TIFFLastDirectory(tiff) == 0;
    if (has_more && TIFFReadDirectory(tiff) == 0) fail("is a damaged TIFF: a later page cannot be read: {}", error);
  }
  // Nothing says for sure whether they are moments, depths or channels.
  if (pages.size() > 1)
    fail("is a TIFF of {} pages; save each page as a file of its own, or, if they are channels, as one colour picture",
         pages.size());
  const tdir_t page = pages.empty() ? 0 : pages.front();
  if (page != TIFFCurrentDirectory(tiff) && TIFFSetDirectory(tiff, page) == 0) fail("is a damaged TIFF: {}", error);
}

/// Palettes, CMYK, YCbCr and all else of up to 8 bits.
Image read_tiff_colours(TIFF* tiff, Size size, char* error) {
  // Told that the colours already include their alpha, libtiff leaves them as they are.
  std::uint16_t extras = 0;
  if (std::uint16_t* kinds = nullptr; TIFFGetField(tiff, TIFFTAG_EXTRASAMPLES, &extras, &kinds) != 0 && extras == 1) {
    const std::uint16_t included = EXTRASAMPLE_ASSOCALPHA;
    TIFFSetField(tiff, TIFFTAG_EXTRASAMPLES, 1, &included);
  }
  Image image = allocate_image(size.width, size.height, 4);
  TIFFRGBAImage reader{};
  if (TIFFRGBAImageBegin(&reader, tiff, 1, error) == 0) fail("is a damaged or unusual TIFF: {}", error);
  const std::unique_ptr<TIFFRGBAImage, void (*)(TIFFRGBAImage*)> cleanup(&reader, TIFFRGBAImageEnd);
  // Asking for the file's own orientation gives the rows as stored: libtiff can mirror, but not turn.
  reader.req_orientation = reader.orientation;
  if (TIFFRGBAImageGet(&reader, reinterpret_cast<std::uint32_t*>(image.pixels.data()), size.width, size.height) == 0)
    fail("is a damaged or unusual TIFF: {}", error);
  return image;
}

}  // namespace

Decoded decode_tiff(std::string_view bytes) {
  TiffSource source = {bytes};
  char* error = source.error.data();
  const auto opened = source.open();
  TIFF* tiff = opened.get();
  if (tiff == nullptr) fail("is a damaged TIFF: {}", error);
  select_only_page(tiff, error);
  const Size size = size_of_tiff(tiff);
  Decoded decoded =
      has_plain_samples(tiff) ? read_plain_samples(tiff, size, error) : Decoded{read_tiff_colours(tiff, size, error)};
  decoded.orientation = tiff_field<std::uint16_t>(tiff, TIFFTAG_ORIENTATION);
  return decoded;
}

}  // namespace darkling

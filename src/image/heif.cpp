// HEIC and AVIF. libheif brings large video codecs along, so it is loaded only for such a picture.
#include <libheif/heif.h>
#include <memory>
#include "base/error.hpp"
#include "image/codecs.hpp"
#include "image/pixels.hpp"
#include "platform/shared_library.hpp"

namespace darkling {
namespace {

struct HeifApi {
  SharedLibrary library{library_file("heif", 1), "HEIC and AVIF pictures need " + where_to_get(Dependency::heif)};
  DARKLING_IMPORT(library, heif_context_alloc);
  DARKLING_IMPORT(library, heif_context_free);
  DARKLING_IMPORT(library, heif_context_read_from_memory_without_copy);
  DARKLING_IMPORT(library, heif_context_get_primary_image_handle);
  DARKLING_IMPORT(library, heif_image_handle_release);
  DARKLING_IMPORT(library, heif_image_handle_get_width);
  DARKLING_IMPORT(library, heif_image_handle_get_height);
  DARKLING_IMPORT(library, heif_image_handle_has_alpha_channel);
  DARKLING_IMPORT(library, heif_decoding_options_alloc);
  DARKLING_IMPORT(library, heif_decoding_options_free);
  DARKLING_IMPORT(library, heif_decode_image);
  DARKLING_IMPORT(library, heif_image_release);
  DARKLING_IMPORT(library, heif_image_get_width);
  DARKLING_IMPORT(library, heif_image_get_height);
  DARKLING_IMPORT(library, heif_image_get_plane_readonly);
};

void check_heif(const heif_error& error) {
  if (error.code != heif_error_Ok) fail("is a damaged or unusual HEIC or AVIF: {}", error.message);
}

template <class T, class Release>
std::unique_ptr<T, Release*> owned(T* object, const Imported<Release>& release) {
  return {object, release.function};
}

}  // namespace

Decoded decode_heif(std::string_view bytes) {
  static const HeifApi api;
  const auto context = owned(api.heif_context_alloc(), api.heif_context_free);
  check_heif(api.heif_context_read_from_memory_without_copy(context.get(), bytes.data(), bytes.size(), nullptr));
  heif_image_handle* primary = nullptr;
  check_heif(api.heif_context_get_primary_image_handle(context.get(), &primary));
  const auto handle = owned(primary, api.heif_image_handle_release);
  const int channels = api.heif_image_handle_has_alpha_channel(primary) != 0 ? 4 : 3;
  // This refuses what is too large before it is decoded.
  allocate_image(api.heif_image_handle_get_width(primary), api.heif_image_handle_get_height(primary), channels);

  const auto options = owned(api.heif_decoding_options_alloc(), api.heif_decoding_options_free);
  options->convert_hdr_to_8bit = 1;
  heif_image* decoded = nullptr;
  check_heif(api.heif_decode_image(primary, &decoded, heif_colorspace_RGB,
                                   channels == 4 ? heif_chroma_interleaved_RGBA : heif_chroma_interleaved_RGB,
                                   options.get()));
  const auto cleanup = owned(decoded, api.heif_image_release);
  // The file's own rotation has been applied, and overrules any in its EXIF data.
  Image image = allocate_image(api.heif_image_get_width(decoded, heif_channel_interleaved),
                               api.heif_image_get_height(decoded, heif_channel_interleaved), channels);
  int stride = 0;
  const std::uint8_t* rows = api.heif_image_get_plane_readonly(decoded, heif_channel_interleaved, &stride);
  for (int y = 0; y < image.height; ++y)
    std::copy_n(rows + Index{y} * stride, image.width * channels, pixel_at(image, 0, y));
  return {std::move(image)};
}

}  // namespace darkling

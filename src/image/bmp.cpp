// BMP, through stb_image.
#include <stb_image.h>

#include <memory>

#include "base/error.hpp"
#include "image/codecs.hpp"

namespace darkling {
namespace {

/// stb makes up the pixels of a file that is cut short, so reading past the end is watched for.
struct BmpSource {
  std::string_view rest;
  bool ran_out = false;
};

constexpr stbi_io_callbacks kBmpCallbacks = {
    [](void* self, char* to, int count) {
      auto& source = *static_cast<BmpSource*>(self);
      source.ran_out = source.ran_out || source.rest.empty();
      return static_cast<int>(take_bytes(source.rest, to, count));
    },
    [](void* self, int count) {
      std::string_view& rest = static_cast<BmpSource*>(self)->rest;
      rest.remove_prefix(std::min<std::size_t>(count, rest.size()));
    },
    [](void* self) { return static_cast<BmpSource*>(self)->rest.empty() ? 1 : 0; }};

}  // namespace

Decoded decode_bmp(std::string_view bytes) {
  int width = 0;
  int height = 0;
  int channels = 0;
  if (BmpSource header = {bytes}; stbi_info_from_callbacks(&kBmpCallbacks, &header, &width, &height, &channels) == 0) {
    fail("is a damaged or run-length coded BMP; save it as PNG");
  }
  Decoded decoded = {allocate_image(width, std::abs(std::int64_t{height}), channels == 4 ? 4 : 3)};
  BmpSource source = {bytes};
  const std::unique_ptr<stbi_uc, void (*)(void*)> pixels(
      stbi_load_from_callbacks(&kBmpCallbacks, &source, &width, &height, &channels, decoded.image.channels),
      stbi_image_free);
  if (!pixels || source.ran_out) fail("is a damaged BMP: {}", pixels ? "the file is cut short" : stbi_failure_reason());
  std::copy_n(pixels.get(), decoded.image.pixels.size(), decoded.image.pixels.begin());
  return decoded;
}

}  // namespace darkling

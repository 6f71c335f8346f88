// WebP, through libwebp.
#include <webp/decode.h>
#include <webp/demux.h>

#include <memory>

#include "base/error.hpp"
#include "image/codecs.hpp"

namespace darkling {

Decoded decode_webp(std::string_view bytes) {
  const WebPData data = {reinterpret_cast<const std::uint8_t*>(bytes.data()), bytes.size()};
  WebPBitstreamFeatures features;
  if (WebPGetFeatures(data.bytes, data.size, &features) != VP8_STATUS_OK)
    fail("is a damaged WebP: its header is broken");
  if (features.has_animation != 0) fail("is an animated WebP; a still picture is needed");
  Decoded decoded = {allocate_image(features.width, features.height, features.has_alpha != 0 ? 4 : 3)};
  Image& image = decoded.image;
  const auto decode = image.channels == 4 ? WebPDecodeRGBAInto : WebPDecodeRGBInto;
  if (decode(data.bytes, data.size, image.pixels.data(), image.pixels.size(), image.width * image.channels) ==
      nullptr) {
    fail("is a damaged WebP: its pixels are broken or cut short");
  }
  const std::unique_ptr<WebPDemuxer, void (*)(WebPDemuxer*)> chunks(WebPDemux(&data), WebPDemuxDelete);
  if (WebPChunkIterator exif; chunks && WebPDemuxGetChunk(chunks.get(), "EXIF", 1, &exif) != 0) {
    decoded.orientation = exif_orientation({reinterpret_cast<const char*>(exif.chunk.bytes), exif.chunk.size});
    WebPDemuxReleaseChunkIterator(&exif);
  }
  return decoded;
}

}  // namespace darkling

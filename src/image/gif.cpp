// GIFs of one frame, through giflib.
#include <gif_lib.h>
#include <memory>
#include "base/error.hpp"
#include "image/codecs.hpp"
#include "image/pixels.hpp"

namespace darkling {
namespace {

int supply_gif(GifFileType* gif, GifByteType* to, int count) {
  return static_cast<int>(take_bytes(*static_cast<std::string_view*>(gif->UserData), to, count));
}

void check_gif(const GifFileType& gif, int status) {
  const char* reason = GifErrorString(gif.Error);
  if (status != GIF_OK) fail("is a damaged GIF: {}", reason != nullptr ? reason : "its data is broken");
}

/// Also reads what the file says of how to show it.
bool find_frame(GifFileType& gif, GraphicsControlBlock& control) {
  GifRecordType type = UNDEFINED_RECORD_TYPE;
  while (DGifGetRecordType(&gif, &type) == GIF_OK && type == EXTENSION_RECORD_TYPE) {
    int code = 0;
    GifByteType* block = nullptr;
    check_gif(gif, DGifGetExtension(&gif, &code, &block));
    if (code == GRAPHICS_EXT_FUNC_CODE && block != nullptr) DGifExtensionToGCB(block[0], block + 1, &control);
    while (block != nullptr) check_gif(gif, DGifGetExtensionNext(&gif, &block));
  }
  return type == IMAGE_DESC_RECORD_TYPE;
}

}  // namespace

Decoded decode_gif(std::string_view bytes) {
  const auto close = [](GifFileType* opened) { DGifCloseFile(opened, nullptr); };
  const std::unique_ptr<GifFileType, decltype(close)> gif(DGifOpen(&bytes, supply_gif, nullptr), close);
  if (!gif) fail("is a damaged GIF: its header is broken");
  GraphicsControlBlock control = {DISPOSAL_UNSPECIFIED, false, 0, NO_TRANSPARENT_COLOR};
  if (!find_frame(*gif, control)) fail("is a GIF without a picture");
  check_gif(*gif, DGifGetImageDesc(gif.get()));
  const GifImageDesc frame = gif->Image;
  const ColorMapObject* palette = frame.ColorMap != nullptr ? frame.ColorMap : gif->SColorMap;
  if (palette == nullptr) fail("is a damaged GIF: it has no colours");
  const int channels = control.TransparentColor != NO_TRANSPARENT_COLOR ? 4 : 3;
  Image part = allocate_image(frame.Width, frame.Height, channels);
  std::vector<GifPixelType> line(frame.Width);
  // The first row and the step of each pass.
  using Passes = std::vector<std::pair<int, int>>;
  for (const auto& [first, step] : frame.Interlace ? Passes{{0, 8}, {4, 8}, {2, 4}, {1, 2}} : Passes{{0, 1}}) {
    for (int y = first; y < frame.Height; y += step) {
      check_gif(*gif, DGifGetLine(gif.get(), line.data(), frame.Width));
      for (int x = 0; x < frame.Width; ++x) {
        const GifColorType colour = line[x] < palette->ColorCount ? palette->Colors[line[x]] : GifColorType();
        std::ranges::copy(std::array{colour.Red, colour.Green, colour.Blue}, pixel_at(part, x, y));
        if (channels == 4) pixel_at(part, x, y)[3] = line[x] == control.TransparentColor ? 0 : 255;
      }
    }
  }
  if (find_frame(*gif, control)) fail("is an animated GIF; a still picture is needed");
  Image image = allocate_image(std::max(gif->SWidth, frame.Left + frame.Width),
                               std::max(gif->SHeight, frame.Top + frame.Height), channels);
  paste(part, image, frame.Left, frame.Top);
  return {std::move(image)};
}

}  // namespace darkling

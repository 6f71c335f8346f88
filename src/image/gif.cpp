// GIFs of one frame, through giflib.
#include <gif_lib.h>
#include <memory>
#include "base/error.hpp"
#include "image/codecs.hpp"
#include "image/pixels.hpp"

namespace darkling {
namespace {

class GifReader {
 public:
  explicit GifReader(std::string_view bytes)
      : rest_(bytes), gif_(DGifOpen(this, supply, nullptr), [](GifFileType* gif) { DGifCloseFile(gif, nullptr); }) {
    if (!gif_) fail("is a damaged GIF: its header is broken");
  }
  GifReader(const GifReader&) = delete;
  GifReader& operator=(const GifReader&) = delete;

  Image read() {
    if (!find_frame()) fail("is a GIF without a picture");
    check(DGifGetImageDesc(gif_.get()));
    const GifImageDesc frame = gif_->Image;
    const ColorMapObject* palette = frame.ColorMap != nullptr ? frame.ColorMap : gif_->SColorMap;
    if (palette == nullptr) fail("is a damaged GIF: it has no colours");
    Image part = allocate_image(frame.Width, frame.Height, 3);
    std::vector<GifPixelType> line(frame.Width);
    // The first row and the step of each pass.
    using Passes = std::vector<std::pair<int, int>>;
    for (const auto& [first, step] : frame.Interlace ? Passes{{0, 8}, {4, 8}, {2, 4}, {1, 2}} : Passes{{0, 1}}) {
      for (int y = first; y < frame.Height; y += step) {
        check(DGifGetLine(gif_.get(), line.data(), frame.Width));
        for (int x = 0; x < frame.Width; ++x) {
          const GifColorType colour = line[x] < palette->ColorCount ? palette->Colors[line[x]] : GifColorType();
          std::ranges::copy(std::array{colour.Red, colour.Green, colour.Blue}, pixel_at(part, x, y));
        }
      }
    }
    if (find_frame()) fail("is an animated GIF; a still picture is needed");
    Image image = allocate_image(std::max(gif_->SWidth, frame.Left + frame.Width),
                                 std::max(gif_->SHeight, frame.Top + frame.Height), 3);
    paste(part, image, frame.Left, frame.Top);
    return image;
  }

 private:
  static int supply(GifFileType* gif, GifByteType* to, int count) {
    std::string_view& rest = static_cast<GifReader*>(gif->UserData)->rest_;
    const std::size_t copied = rest.copy(reinterpret_cast<char*>(to), count);
    rest.remove_prefix(copied);
    return static_cast<int>(copied);
  }

  void check(int status) const {
    const char* reason = GifErrorString(gif_->Error);
    if (status != GIF_OK) fail("is a damaged GIF: {}", reason != nullptr ? reason : "its data is broken");
  }

  bool find_frame() {
    GifRecordType type = UNDEFINED_RECORD_TYPE;
    while (DGifGetRecordType(gif_.get(), &type) == GIF_OK && type == EXTENSION_RECORD_TYPE) {
      int code = 0;
      GifByteType* block = nullptr;
      check(DGifGetExtension(gif_.get(), &code, &block));
      while (block != nullptr) check(DGifGetExtensionNext(gif_.get(), &block));
    }
    return type == IMAGE_DESC_RECORD_TYPE;
  }

  std::string_view rest_;
  std::unique_ptr<GifFileType, void (*)(GifFileType*)> gif_;
};

}  // namespace

Decoded decode_gif(std::string_view bytes) { return {GifReader(bytes).read()}; }

}  // namespace darkling

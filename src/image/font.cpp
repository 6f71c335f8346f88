// Text on pictures, in the embedded font.
#include <stb_truetype.h>

#include <cmath>

#include "base/error.hpp"
#include "base/text.hpp"
#include "image/draw.hpp"
#include "image/pixels.hpp"

// The font is part of the library, so that labels look the same wherever it is shipped.
extern "C" const unsigned char darkling_font[];

namespace darkling {
namespace {

class Typeface {
 public:
  explicit Typeface(int height) {
    stbtt_InitFont(&font_, darkling_font, 0);
    scale_ = stbtt_ScaleForPixelHeight(&font_, static_cast<float>(height));
  }

  bool has(int character) const { return stbtt_FindGlyphIndex(&font_, character) != 0; }

  /// Calls visit(character, x), and returns the width.
  template <class Visit>
  int lay_out(std::string_view text, const Visit& visit) const {
    float x = 0;
    for (const int character : code_points(text)) {
      visit(character, static_cast<int>(std::lround(x)));
      int advance = 0;
      stbtt_GetCodepointHMetrics(&font_, character, &advance, nullptr);
      x += scale_ * static_cast<float>(advance);
    }
    return static_cast<int>(std::ceil(x));
  }

  void draw(Image& image, int character, int left, int top, Colour colour) const {
    int ascent = 0;
    stbtt_GetFontVMetrics(&font_, &ascent, nullptr, nullptr);
    int x0 = 0;
    int y0 = 0;
    int x1 = 0;
    int y1 = 0;
    stbtt_GetCodepointBitmapBox(&font_, character, scale_, scale_, &x0, &y0, &x1, &y1);
    Image glyph = {x1 - x0, y1 - y0, 1, std::vector<std::uint8_t>(Index{x1 - x0} * (y1 - y0))};
    stbtt_MakeCodepointBitmap(&font_, glyph.pixels.data(), glyph.width, glyph.height, glyph.width, scale_, scale_,
                              character);
    left += x0;
    top += y0 + static_cast<int>(std::lround(scale_ * static_cast<float>(ascent)));
    for (int y = std::max(0, -top); y < std::min(glyph.height, image.height - top); ++y) {
      for (int x = std::max(0, -left); x < std::min(glyph.width, image.width - left); ++x) {
        std::uint8_t* pixel = pixel_at(image, left + x, top + y);
        for (int c = 0; c < 3; ++c) pixel[c] += (colour[c] - pixel[c]) * *pixel_at(glyph, x, y) / 255;
      }
    }
  }

 private:
  stbtt_fontinfo font_{};
  float scale_;
};

}  // namespace

bool can_draw(std::string_view text) {
  const Typeface typeface(1);
  return std::ranges::all_of(code_points(text), [&](int character) { return typeface.has(character); });
}

int text_width(std::string_view text, int height) {
  return Typeface(height).lay_out(text, [](int /*character*/, int /*x*/) {});
}

void draw_text(Image& image, std::string_view text, int left, int top, int height, Colour colour) {
  constexpr int kTallestLine = 10'000;
  require_valid(image);
  if (image.channels != 3 || height < 1 || height > kTallestLine)
    fail("text needs a picture of 3 channels and a height from 1 to {}, not {} and {}", kTallestLine, image.channels,
         height);
  const Typeface typeface(height);
  typeface.lay_out(text, [&](int character, int x) { typeface.draw(image, character, left + x, top, colour); });
}

}  // namespace darkling

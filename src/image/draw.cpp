#include "image/draw.hpp"

#include <algorithm>
#include <cmath>

#include "image/pixels.hpp"

namespace darkling {
namespace {

/// NaN gives 0.
int to_pixel(float position, int limit) {
  return static_cast<int>(std::lround(std::fmin(std::fmax(position, 0.0f), static_cast<float>(limit))));
}

void blend(std::uint8_t* pixel, Colour colour, float opacity) {
  const auto share = static_cast<int>(256 * opacity);
  for (int c = 0; c < 3; ++c) pixel[c] = static_cast<std::uint8_t>((pixel[c] * (256 - share) + colour[c] * share) >> 8);
}

float mean_side(const Image& image) {
  return std::sqrt(static_cast<float>(image.width) * static_cast<float>(image.height));
}

/// A mask's pixels at the picture's size, within their bounds.
class MaskWindow {
 public:
  MaskWindow(const Mask& mask, Size picture) {
    const auto scaled = [](Index place, int from, int to) {
      return static_cast<int>(std::clamp<Index>(place * to / std::max(from, 1), 0, to));
    };
    const auto x_of = [&](Index column) { return scaled(column, mask.picture.width, picture.width); };
    const auto y_of = [&](Index row) { return scaled(row, mask.picture.height, picture.height); };
    left = x_of(std::ranges::min(mask.runs, {}, &Mask::Run::column).column);
    top = y_of(std::ranges::min(mask.runs, {}, &Mask::Run::top).top);
    right = x_of(Index{std::ranges::max(mask.runs, {}, &Mask::Run::column).column} + 1);
    bottom = std::max(y_of(std::ranges::max(mask.runs, {}, &Mask::Run::bottom).bottom), top);
    pixels_.resize(Index{right - left} * (bottom - top));
    for (const Mask::Run& run : mask.runs) {
      for (int x = x_of(run.column), x_end = x_of(Index{run.column} + 1); x < x_end; ++x) {
        for (int y = y_of(run.top), y_end = y_of(run.bottom); y < y_end; ++y) pixels_[index_of(x, y)] = 1;
      }
    }
  }

  bool has(int x, int y) const {
    return x >= left && x < right && y >= top && y < bottom && pixels_[index_of(x, y)] != 0;
  }

  int left;
  int top;
  int right;
  int bottom;

 private:
  Index index_of(int x, int y) const { return Index{y - top} * (right - left) + x - left; }

  std::vector<std::uint8_t> pixels_;
};

}  // namespace

float line_width_for(const Image& image) {
  constexpr float kSideInLines = 300;
  return std::max(mean_side(image) / kSideInLines, 1.0f);
}

int text_height_for(const Image& image) {
  constexpr float kSideInTexts = 42;
  constexpr int kLeast = 12;
  constexpr int kMost = 1000;
  return std::clamp(static_cast<int>(mean_side(image) / kSideInTexts), kLeast, kMost);
}

// A pixel is covered by as much as its centre is nearer to the segment than the pen's edge.
void draw_line(Image& image, Vertex from, Vertex to, const Pen& pen) {
  const float across = to.x - from.x;
  const float down = to.y - from.y;
  const float squared_length = across * across + down * down;
  if (!std::isfinite(squared_length)) return;
  const float reach = pen.width / 2 + 0.5f;
  const int bottom = to_pixel(std::max(from.y, to.y) + reach, image.height);
  for (int y = to_pixel(std::min(from.y, to.y) - reach, image.height); y < bottom; ++y) {
    const float dy = static_cast<float>(y) + 0.5f - from.y;
    // The part of the segment that is within reach of this row.
    const float first = down != 0 ? std::clamp((dy - reach) / down, 0.0f, 1.0f) : 0;
    const float last = down != 0 ? std::clamp((dy + reach) / down, 0.0f, 1.0f) : 1;
    const int right = to_pixel(from.x + std::max(first * across, last * across) + reach, image.width);
    for (int x = to_pixel(from.x + std::min(first * across, last * across) - reach, image.width); x < right; ++x) {
      const float dx = static_cast<float>(x) + 0.5f - from.x;
      const float along = squared_length > 0 ? std::clamp((dx * across + dy * down) / squared_length, 0.0f, 1.0f) : 0;
      const float cover = reach - std::hypot(dx - along * across, dy - along * down);
      if (cover > 0) blend(pixel_at(image, x, y), pen.colour, std::min(cover, 1.0f) * pen.opacity);
    }
  }
}

void draw_polygon(Image& image, std::span<const Vertex> corners, const Pen& pen) {
  for (std::size_t i = 0; i < corners.size(); ++i) draw_line(image, corners[i], corners[(i + 1) % corners.size()], pen);
}

void fill_box(Image& image, Box box, Colour colour) {
  const int left = to_pixel(box.left, image.width);
  const int right = to_pixel(box.left + box.width, image.width);
  for (int y = to_pixel(box.top, image.height), end = to_pixel(box.top + box.height, image.height); y < end; ++y) {
    for (int x = left; x < right; ++x) std::ranges::copy(colour, pixel_at(image, x, y));
  }
}

void draw_box(Image& image, Box box, const Pen& pen) {
  const auto rounded = [](float position, int limit) { return static_cast<float>(to_pixel(position, limit)); };
  const float left = rounded(box.left, image.width);
  const float top = rounded(box.top, image.height);
  const float width = rounded(box.left + box.width, image.width) - left;
  const float height = rounded(box.top + box.height, image.height) - top;
  const float line = std::max(std::round(pen.width), 1.0f);
  for (const Box& side : {Box{left, top, width, line}, Box{left, top + height - line, width, line},
                          Box{left, top, line, height}, Box{left + width - line, top, line, height}})
    fill_box(image, side, pen.colour);
}

void draw_mask(Image& image, const Mask& mask, const Pen& pen) {
  if (mask.runs.empty()) return;
  const MaskWindow window(mask, {image.width, image.height});
  const int rim = std::max(static_cast<int>(pen.width), 1);
  for (int y = window.top; y < window.bottom; ++y) {
    for (int x = window.left; x < window.right; ++x) {
      if (!window.has(x, y)) continue;
      const bool is_inner =
          window.has(x - rim, y) && window.has(x + rim, y) && window.has(x, y - rim) && window.has(x, y + rim);
      blend(pixel_at(image, x, y), pen.colour, is_inner ? pen.opacity : 1);
    }
  }
}

}  // namespace darkling

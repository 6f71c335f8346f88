#include "image/draw.hpp"

#include <cmath>

#include "base/error.hpp"
#include "image/codecs.hpp"
#include "image/pixels.hpp"

namespace darkling {
namespace {

void fill(Image& image, int left, int top, int right, int bottom, Colour colour) {
  for (int y = std::max(top, 0); y < std::min(bottom, image.height); ++y) {
    for (int x = std::max(left, 0); x < std::min(right, image.width); ++x)
      std::ranges::copy(colour, pixel_at(image, x, y));
  }
}

int to_pixel(float position, int limit) {
  return static_cast<int>(std::lround(std::fmin(std::fmax(position, 0.0f), static_cast<float>(limit))));
}

}  // namespace

Colour class_colour(int class_id) {
  // Steps of the golden ratio keep neighbouring classes far apart in hue. All are light enough for black text.
  const double hue = 0.33 + class_id * 0.618034;
  Colour colour{};
  for (int c = 0; c < 3; ++c) {
    const double distance = std::abs(std::remainder(hue - c / 3.0, 1.0));
    colour[c] = static_cast<std::uint8_t>(90 + 165 * std::clamp(2 - 6 * distance, 0.0, 1.0));
  }
  return colour;
}

void draw_box(Image& image, Box box, std::string_view label, Colour colour, LabelEdge edge) {
  const int side = std::max(image.width, image.height);
  const int line = std::max(1, (side + 100) / 350);
  const int left = to_pixel(box.left, image.width);
  const int top = to_pixel(box.top, image.height);
  const int right = to_pixel(box.left + box.width, image.width);
  const int bottom = to_pixel(box.top + box.height, image.height);
  fill(image, left, top, right, top + line, colour);
  fill(image, left, bottom - line, right, bottom, colour);
  fill(image, left, top, left + line, bottom, colour);
  fill(image, right - line, top, right, bottom, colour);
  if (label.empty()) return;

  const int height = std::clamp(side / 45, 12, 1000);
  const int width = text_width(label, height) + 4 * line;
  const int x = std::max(0, std::min(left, image.width - width));
  const int y = edge == LabelEdge::bottom ? std::min(bottom, image.height - height)
                : top >= height           ? top - height
                                          : top;
  fill(image, x, y, x + width, y + height, colour);
  draw_text(image, label, x + 2 * line, y, height, {0, 0, 0});
}

Image draw_detections(const Image& image, std::span<const Detection> detections) {
  require_valid(image);
  Image result = with_channels(image, 3);
  // The best comes first, and is drawn last.
  for (auto found = detections.rbegin(); found != detections.rend(); ++found) {
    const std::string track = found->track_id != 0 ? fmt::format(" #{}", found->track_id) : "";
    draw_box(result, found->box, fmt::format("{}{} {:.2f}", found->label, track, found->score),
             class_colour(found->class_id));
  }
  return result;
}

Image contact_sheet(std::span<const SheetCell> cells, int columns) {
  constexpr int kGap = 8;
  constexpr int kTextHeight = 15;
  Size cell;
  for (const SheetCell& one : cells) {
    cell.width = std::max(cell.width, one.image.width + kGap);
    cell.height = std::max(cell.height, one.image.height + kGap + (one.caption.empty() ? 0 : kTextHeight + 2));
  }
  const auto count = static_cast<int>(cells.size());
  Image sheet =
      allocate_image(std::min(columns, count) * cell.width + kGap, divide_up(count, columns) * cell.height + kGap, 3);
  std::ranges::fill(sheet.pixels, 255);
  for (int i = 0; i < count; ++i) {
    Image tile = allocate_image(cell.width, cell.height, 3);
    std::ranges::fill(tile.pixels, 255);
    paste(cells[i].image, tile, 0, 0);
    draw_text(tile, cells[i].caption, 0, cells[i].image.height + 2, kTextHeight, cells[i].colour);
    paste(tile, sheet, kGap + i % columns * cell.width, kGap + i / columns * cell.height);
  }
  return sheet;
}

Image thumbnail(const Image& image, int side) {
  const int longer = std::max(image.width, image.height);
  const auto fitted = [&](int length) { return std::max(1, static_cast<int>(Index{length} * side / longer)); };
  return with_channels(scaled(image, {fitted(image.width), fitted(image.height)}), 3);
}

}  // namespace darkling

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

int line_width(const Image& image) {
  constexpr int kSideForEachPixel = 350;
  constexpr int kHeadStart = 100;
  return std::max(1, (std::max(image.width, image.height) + kHeadStart) / kSideForEachPixel);
}

void draw_dot(Image& image, Vertex at, int side, Colour colour) {
  if (!(at.x >= 0 && at.y >= 0 && at.x <= static_cast<float>(image.width) && at.y <= static_cast<float>(image.height)))
    return;
  const int left = static_cast<int>(at.x) - side / 2;
  const int top = static_cast<int>(at.y) - side / 2;
  fill(image, left, top, left + side, top + side, colour);
}

void tint(Image& image, const Mask& mask, Colour colour) {
  const auto scaled = [](Index place, int from, int to) {
    return static_cast<int>(std::clamp<Index>(place * to / std::max(from, 1), 0, to));
  };
  for (const auto& [column, top, bottom] : mask.runs) {
    const auto [width, height] = mask.picture;
    for (int x = scaled(column, width, image.width); x < scaled(Index{column} + 1, width, image.width); ++x) {
      for (int y = scaled(top, height, image.height), end = scaled(bottom, height, image.height); y < end; ++y) {
        std::uint8_t* pixel = pixel_at(image, x, y);
        for (int c = 0; c < 3; ++c) pixel[c] = static_cast<std::uint8_t>((pixel[c] + colour[c]) / 2);
      }
    }
  }
}

std::string caption_of(const Detection& found) {
  return fmt::format("{}{} {:.2f}", found.label, found.track_id != 0 ? fmt::format(" #{}", found.track_id) : "",
                     found.score);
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
  const int line = line_width(image);
  const int left = to_pixel(box.left, image.width);
  const int top = to_pixel(box.top, image.height);
  const int right = to_pixel(box.left + box.width, image.width);
  const int bottom = to_pixel(box.top + box.height, image.height);
  fill(image, left, top, right, top + line, colour);
  fill(image, left, bottom - line, right, bottom, colour);
  fill(image, left, top, left + line, bottom, colour);
  fill(image, right - line, top, right, bottom, colour);
  if (label.empty()) return;

  constexpr int kLinesOfText = 45;  // That would fill the longer side.
  constexpr int kLeastTextHeight = 12;
  constexpr int kMostTextHeight = 1000;
  const int height = std::clamp(side / kLinesOfText, kLeastTextHeight, kMostTextHeight);
  const int width = text_width(label, height) + 4 * line;
  const int x = std::max(0, std::min(left, image.width - width));
  const int y = edge == LabelEdge::bottom ? std::min(bottom, image.height - height)
                : top >= height           ? top - height
                                          : top;
  fill(image, x, y, x + width, y + height, colour);
  draw_text(image, label, x + 2 * line, y, height, {0, 0, 0});
}

void draw_polygon(Image& image, std::span<const Vertex> corners, Colour colour) {
  for (std::size_t i = 0; i < corners.size(); ++i) {
    const Vertex from = corners[i];
    const Vertex to = corners[(i + 1) % corners.size()];
    const int steps = 1 + to_pixel(std::hypot(to.x - from.x, to.y - from.y), 4 * (image.width + image.height));
    for (int step = 0; step < steps; ++step) {
      const float share = static_cast<float>(step) / static_cast<float>(steps);
      draw_dot(image, {std::lerp(from.x, to.x, share), std::lerp(from.y, to.y, share)}, line_width(image), colour);
    }
  }
}

void draw_object(Image& image, const DetectedObject& object, std::string_view label, Colour colour, LabelEdge edge) {
  constexpr float kLeastShownScore = 0.5f;
  tint(image, object.mask, colour);
  draw_polygon(image, object.corners, colour);
  // A rotated box's label hangs on its highest corner.
  const Vertex highest = object.corners.empty() ? Vertex() : std::ranges::min(object.corners, {}, &Vertex::y);
  draw_box(image, object.corners.empty() ? object.box : Box{highest.x, highest.y, 0, 0}, label, colour, edge);
  for (int k = 0; const auto& [at, score] : object.keypoints) {
    ++k;
    if (score < kLeastShownScore) continue;
    draw_dot(image, at, 3 * line_width(image) + 2, edge == LabelEdge::top ? Colour() : colour);
    draw_dot(image, at, 3 * line_width(image), class_colour(k));
  }
}

Image draw_detections(const Image& image, std::span<const DetectedObject> objects) {
  require_valid(image);
  Image result = with_channels(copy_of(image), 3);
  // The best comes first, and is drawn last.
  for (auto found = objects.rbegin(); found != objects.rend(); ++found)
    draw_object(result, *found, caption_of(*found), class_colour(found->class_id));
  return result;
}

Image draw_detections(const Image& image, std::span<const Detection> detections) {
  std::vector<DetectedObject> objects(detections.size());
  std::ranges::transform(detections, objects.begin(), [](const Detection& found) { return DetectedObject{found}; });
  return draw_detections(image, objects);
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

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

constexpr int kLeastTextHeight = 12;

int text_height(const Image& image) {
  constexpr int kLinesOfText = 45;  // That would fill the longer side.
  constexpr int kMostTextHeight = 1000;
  return std::clamp(std::max(image.width, image.height) / kLinesOfText, kLeastTextHeight, kMostTextHeight);
}

void draw_outline(Image& image, Box box, int line, Colour colour) {
  const int left = to_pixel(box.left, image.width);
  const int top = to_pixel(box.top, image.height);
  const int right = to_pixel(box.left + box.width, image.width);
  const int bottom = to_pixel(box.top + box.height, image.height);
  fill(image, left, top, right, top + line, colour);
  fill(image, left, bottom - line, right, bottom, colour);
  fill(image, left, top, left + line, bottom, colour);
  fill(image, right - line, top, right, bottom, colour);
}

/// The room that a label takes beside a box, within the picture.
Box tag_at(const Image& image, Box box, std::string_view label, int height, LabelEdge edge) {
  const int width = text_width(label, height) + height / 3;
  const int top = to_pixel(box.top, image.height);
  const int x = std::max(0, std::min(to_pixel(box.left, image.width), image.width - width));
  const int y = edge == LabelEdge::bottom
                    ? std::min(to_pixel(box.top + box.height, image.height), image.height - height)
                : top >= height ? top - height
                                : top;
  return {static_cast<float>(x), static_cast<float>(y), static_cast<float>(width), static_cast<float>(height)};
}

void draw_tag(Image& image, Box tag, std::string_view label, Colour colour) {
  const auto x = static_cast<int>(tag.left);
  const auto y = static_cast<int>(tag.top);
  const auto height = static_cast<int>(tag.height);
  fill(image, x, y, x + static_cast<int>(tag.width), y + height, colour);
  draw_text(image, label, x + height / 6, y, height, {0, 0, 0});
}

/// The share of `under` that `over` covers.
float covered_share(Box under, Box over) {
  const float across = std::min(under.left + under.width, over.left + over.width) - std::max(under.left, over.left);
  const float down = std::min(under.top + under.height, over.top + over.height) - std::max(under.top, over.top);
  return across > 0 && down > 0 ? across * down / (under.width * under.height) : 0;
}

float side_of(const Mark& mark) { return std::sqrt(std::fmax(mark.object.box.width * mark.object.box.height, 0.0f)); }

void draw_shapes(Image& image, const Mark& mark) {
  constexpr float kLeastShownScore = 0.5f;
  constexpr float kSideInLines = 12;
  const auto& [object, label, colour, edge] = mark;
  const int line = std::max(to_pixel(side_of(mark) / kSideInLines, line_width(image)), 1);
  tint(image, object.mask, colour);
  object.corners.empty() ? draw_outline(image, object.box, line, colour) : draw_polygon(image, object.corners, colour);
  for (int k = 0; const auto& [at, score] : object.keypoints) {
    ++k;
    if (score < kLeastShownScore) continue;
    draw_dot(image, at, 3 * line + 2, edge == LabelEdge::top ? Colour() : colour);
    draw_dot(image, at, 3 * line, class_colour(k));
  }
}

/// A rotated box's label hangs on its highest or its lowest corner.
Box anchor_of(const DetectedObject& object, LabelEdge edge) {
  if (object.corners.empty()) return object.box;
  const auto [highest, lowest] = std::ranges::minmax(object.corners, {}, &Vertex::y);
  const Vertex at = edge == LabelEdge::top ? highest : lowest;
  return {at.x, at.y, 0, 0};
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
  draw_outline(image, box, line_width(image), colour);
  if (!label.empty()) draw_tag(image, tag_at(image, box, label, text_height(image), edge), label, colour);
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

void draw_marks(Image& image, std::span<const Mark> marks) {
  constexpr std::size_t kMostLabels = 300;
  constexpr float kMostHidden = 0.2f;
  for (auto mark = marks.rbegin(); mark != marks.rend(); ++mark) draw_shapes(image, *mark);
  std::vector<Box> tags;
  for (const Mark& mark : marks.first(std::min(marks.size(), kMostLabels))) {
    if (mark.label.empty()) continue;
    const int height = std::max(to_pixel(side_of(mark) / 2, text_height(image)), kLeastTextHeight);
    for (const LabelEdge edge : {mark.edge, mark.edge == LabelEdge::top ? LabelEdge::bottom : LabelEdge::top}) {
      const Box tag = tag_at(image, anchor_of(mark.object, edge), mark.label, height, edge);
      const auto hides_tag = [&](Box other) { return covered_share(other, tag) > 0; };
      const auto hides_object = [&](const Mark& other) { return covered_share(other.object.box, tag) > kMostHidden; };
      if (std::ranges::any_of(tags, hides_tag) || std::ranges::any_of(marks, hides_object)) continue;
      draw_tag(image, tags.emplace_back(tag), mark.label, mark.colour);
      break;
    }
  }
}

Image draw_detections(const Image& image, std::span<const DetectedObject> objects) {
  require_valid(image);
  Image result = with_channels(copy_of(image), 3);
  std::vector<Mark> marks;
  for (const DetectedObject& found : objects) marks.push_back({found, caption_of(found), class_colour(found.class_id)});
  draw_marks(result, marks);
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

#include "image/marks.hpp"

#include <cmath>
#include <map>

#include "base/error.hpp"
#include "base/text.hpp"
#include "image/draw.hpp"
#include "image/palette.hpp"
#include "image/pixels.hpp"

namespace darkling {
namespace {

/// The share of `under` that `over` covers.
float covered_share(Box under, Box over) {
  const float across = std::min(under.left + under.width, over.left + over.width) - std::max(under.left, over.left);
  const float down = std::min(under.top + under.height, over.top + over.height) - std::max(under.top, over.top);
  return across > 0 && down > 0 ? across * down / (under.width * under.height) : 0;
}

float side_of(const DetectedObject& object) { return std::sqrt(std::fmax(object.box.width * object.box.height, 0.0f)); }

Box room_for(std::string_view text, int height) {
  const int width = text_width(text, height) + height / 2;
  return {0, 0, static_cast<float>(width), static_cast<float>(height)};
}

void draw_trail(Image& image, std::span<const Vertex> trail, Pen pen) {
  for (std::size_t i = 1; i < trail.size(); ++i) {
    pen.opacity = static_cast<float>(i + 1) / static_cast<float>(trail.size());
    draw_line(image, trail[i - 1], trail[i], pen);
  }
}

void draw_keypoints(Image& image, const DetectedObject& object, const Pen& pen) {
  constexpr float kLeastShownScore = 0.5f;
  const std::vector<Keypoint>& points = object.keypoints;
  const auto is_shown = [&](int k) { return k >= 0 && k < std::ssize(points) && points[k].score >= kLeastShownScore; };
  if (object.skeleton) {
    for (const auto [from, to] : object.skeleton->edges) {
      if (is_shown(from - 1) && is_shown(to - 1)) draw_line(image, points[from - 1].at, points[to - 1].at, pen);
    }
  }
  for (int k = 0; k < std::ssize(points); ++k) {
    if (!is_shown(k)) continue;
    draw_line(image, points[k].at, points[k].at, {kInk, 4 * pen.width + 2});
    draw_line(image, points[k].at, points[k].at, {colour_of(k + 1), 4 * pen.width});
  }
}

void draw_shapes(Image& image, const Mark& mark, const DrawOptions& parts) {
  constexpr float kLeastSideInLines = 10;
  constexpr float kTint = 0.3f;
  const DetectedObject& object = mark.object;
  const Pen pen = {mark.colour, std::clamp(side_of(object) / kLeastSideInLines, 1.0f, line_width_for(image))};
  if (parts.trails) draw_trail(image, object.trail, pen);
  if (parts.masks && !object.mask.runs.empty()) {
    draw_mask(image, object.mask, {pen.colour, pen.width, kTint});
  } else if (parts.boxes) {
    object.corners.empty() ? draw_box(image, object.box, pen) : draw_polygon(image, object.corners, pen);
  }
  if (parts.keypoints) draw_keypoints(image, object, pen);
}

bool colours_objects(std::span<const DetectedObject> objects, const DrawOptions& options) {
  if (options.colouring != Colouring::automatic) return options.colouring == Colouring::by_object;
  return std::ranges::all_of(objects, [](const DetectedObject& one) { return one.track_id != 0; }) ||
         std::ranges::all_of(objects, [&](const DetectedObject& one) {
           return one.mask.picture.width > 0 && one.class_id == objects.front().class_id;
         });
}

/// Names in a script that the font lacks would all look the same.
std::string drawn_name(const DetectedObject& object) {
  return can_draw(object.label) ? object.label : fmt::format("class {}", object.class_id);
}

/// An id says more than a score, which changes in every frame.
Mark mark_of(const DetectedObject& object, Colour colour, const DrawOptions& options) {
  if (!options.labels) return {object, colour};
  const std::string name = drawn_name(object);
  if (object.track_id != 0)
    return {object, colour, fmt::format("{} #{}", name, object.track_id), fmt::format("#{}", object.track_id)};
  return {object, colour, options.scores ? fmt::format("{} {:.2f}", name, object.score) : name};
}

}  // namespace

Box TagLayout::within_picture(Box room) const {
  const auto placed = [](float start, float length, int side) {
    return std::round(std::fmax(std::fmin(start, static_cast<float>(side) - length), 0.0f));
  };
  return {placed(room.left, room.width, image_.width), placed(room.top, room.height, image_.height), room.width,
          room.height};
}

bool TagLayout::is_free(Box room) const {
  constexpr float kMostHidden = 0.08f;
  return std::ranges::none_of(tags_, [&](const Tag& tag) { return covered_share(tag.room, room) > 0; }) &&
         std::ranges::none_of(marks_,
                              [&](const Mark& mark) { return covered_share(mark.object.box, room) > kMostHidden; });
}

void TagLayout::add_beside(const DetectedObject& object, std::string text, Colour colour) {
  constexpr float kLeastShare = 0.7f;  // Of the usual height, for a small object.
  constexpr float kLeastHeight = 12;
  if (text.empty()) return;
  const auto usual = static_cast<float>(text_height_for(image_));
  const float fitting = std::clamp(side_of(object) / 2, std::max(kLeastShare * usual, kLeastHeight), usual);
  const auto [x, y, width, height] = room_for(text, static_cast<int>(fitting));
  const Box& box = object.box;
  const float above = box.top - height;
  const float below = box.top + box.height;
  std::vector<Vertex> places = {{box.left, above},
                                {box.left + box.width - width, above},
                                {box.left, below},
                                {box.left + box.width - width, below}};
  if (!object.corners.empty()) {
    const auto [highest, lowest] = std::ranges::minmax(object.corners, {}, &Vertex::y);
    places = {{highest.x - width / 2, highest.y - height}, {lowest.x - width / 2, lowest.y}};
  }
  places.insert(places.end(), {{box.left + box.width, box.top}, {box.left - width, box.top}});
  for (const Vertex place : places) {
    const Box room = within_picture({place.x, place.y, width, height});
    if (is_free(room)) return tags_.push_back({room, std::move(text), colour});
  }
}

void TagLayout::add_at_edge(const std::string& text, Colour colour) {
  Box room = room_for(text, text_height_for(image_));
  const auto step = static_cast<int>(room.height / 4);
  for (const float top : {0.0f, static_cast<float>(image_.height) - room.height}) {
    for (int left = 0; left + static_cast<int>(room.width) <= image_.width; left += step) {
      room = {static_cast<float>(left), top, room.width, room.height};
      if (is_free(room)) return tags_.push_back({room, text, colour});
    }
  }
}

void TagLayout::add_at(Vertex centre, std::string text, Colour colour) {
  const auto [x, y, width, height] = room_for(text, text_height_for(image_));
  Box room = within_picture({centre.x - width / 2, centre.y - height / 2, width, height});
  const float step = 2 * room.top < static_cast<float>(image_.height) ? height + 1 : -height - 1;
  while (std::ranges::any_of(tags_, [&](const Tag& tag) { return covered_share(tag.room, room) > 0; }))
    room.top += step;
  tags_.push_back({room, std::move(text), colour});
}

void TagLayout::draw() const {
  for (const auto& [room, text, colour] : tags_) {
    const auto height = static_cast<int>(room.height);
    fill_box(image_, room, colour);
    draw_text(image_, text, static_cast<int>(room.left) + height / 4, static_cast<int>(room.top), height, kInk);
  }
}

void draw_marks(Image& image, std::span<const Mark> marks, const DrawOptions& parts,
                std::span<const LegendEntry> legend) {
  constexpr std::size_t kMostTags = 300;
  constexpr std::size_t kLeastCrowd = 8;
  constexpr std::size_t kSureCrowd = 25;
  for (auto mark = marks.rbegin(); mark != marks.rend(); ++mark) draw_shapes(image, *mark, parts);
  const std::span tagged = marks.first(std::min(marks.size(), kMostTags));
  TagLayout full(image, marks);
  for (const Mark& mark : tagged) full.add_beside(mark.object, mark.label, mark.colour);
  const std::size_t wanted = std::ranges::count_if(marks, [](const Mark& mark) { return !mark.label.empty(); });
  // The same name on each of many objects says little.
  const bool is_crowd =
      wanted >= kSureCrowd || (wanted >= kLeastCrowd && (legend.size() == 1 || 3 * full.size() < 2 * wanted));
  if (!is_crowd) return full.draw();
  TagLayout sparing(image, marks);
  for (const auto& [text, colour] : legend) sparing.add_at_edge(text, colour);
  for (const Mark& mark : tagged) sparing.add_beside(mark.object, mark.short_label, mark.colour);
  sparing.draw();
}

void DrawOptions::hide(std::string_view part) {
  const std::map<std::string_view, bool*> parts = {{"boxes", &boxes},   {"masks", &masks},   {"keypoints", &keypoints},
                                                   {"labels", &labels}, {"scores", &scores}, {"trails", &trails},
                                                   {"counts", &counts}};
  if (!parts.contains(part))
    fail("a drawing has no part {}; it has boxes, masks, keypoints, labels, scores, trails and counts", excerpt(part));
  *parts.at(part) = false;
}

Image draw_detections(const Image& image, std::span<const DetectedObject> objects, const DrawOptions& options) {
  require_valid(image);
  const bool by_object = colours_objects(objects, options);
  std::vector<Mark> marks;
  std::map<std::pair<int, std::string>, int> counts;
  for (int number = 0; const DetectedObject& object : objects) {
    const int own = object.track_id != 0 ? object.track_id - 1 : number++;
    marks.push_back(mark_of(object, colour_of(by_object ? own : object.class_id), options));
    // As in the table of objects.
    if (by_object && object.track_id == 0 && options.labels) marks.back().short_label = std::to_string(own + 1);
    ++counts[{object.class_id, drawn_name(object)}];
  }
  std::vector<LegendEntry> legend;
  for (const auto& [kind, count] : counts) {
    if (options.counts && options.labels)
      legend.push_back({fmt::format("{}: {}", kind.second, count), by_object ? kWhite : colour_of(kind.first)});
  }
  Image result = with_channels(copy_of(image), 3);
  draw_marks(result, marks, options, legend);
  return result;
}

Image draw_detections(const Image& image, std::span<const Detection> detections, const DrawOptions& options) {
  std::vector<DetectedObject> objects(detections.size());
  std::ranges::transform(detections, objects.begin(), [](const Detection& found) { return DetectedObject{found}; });
  return draw_detections(image, objects, options);
}

}  // namespace darkling

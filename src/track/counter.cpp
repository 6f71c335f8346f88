#include "darkling/counter.hpp"
#include <cmath>
#include "base/error.hpp"
#include "geometry/polygon.hpp"
#include "image/draw.hpp"
#include "image/pixels.hpp"

namespace darkling {
namespace {

/// Positive to the right of someone who walks along the line on a screen.
float distance_from(const CountingLine& line, Vertex point) {
  const float across = line.to.x - line.from.x;
  const float down = line.to.y - line.from.y;
  return (across * (point.y - line.from.y) - down * (point.x - line.from.x)) / std::hypot(across, down);
}

bool lies_in_zone(Vertex point, const CountingZone& zone) {
  bool inside = false;
  for (std::size_t i = 0; i < zone.size(); ++i) {
    const Vertex a = zone[i];
    const Vertex b = zone[(i + 1) % zone.size()];
    if ((a.y > point.y) != (b.y > point.y) && point.x < a.x + (point.y - a.y) / (b.y - a.y) * (b.x - a.x))
      inside = !inside;
  }
  return inside;
}

std::int64_t total_of(const Counts::ByClass& counts) {
  std::int64_t total = 0;
  for (const auto& [label, count] : counts) total += count;
  return total;
}

}  // namespace

Counter::Counter(std::vector<CountingLine> lines, std::vector<CountingZone> zones)
    : lines_(std::move(lines)), zones_(std::move(zones)) {
  for (const auto& [from, to] : lines_) {
    if (!std::isnormal(std::hypot(to.x - from.x, to.y - from.y)))
      fail("the line from ({}, {}) to ({}, {}) has no direction; give two different points", from.x, from.y, to.x,
           to.y);
  }
  for (CountingZone& zone : zones_) {
    if (zone.size() == 2) zone = corners_of(CentredBox::from_edges(zone[0].x, zone[0].y, zone[1].x, zone[1].y));
    if (zone.empty() || !std::isnormal(signed_area(zone)))
      fail("a zone has no area; give two opposite corners, or three or more in the order of a walk around it");
  }
  settled_.lines.resize(lines_.size());
  settled_.zones.resize(zones_.size());
}

void Counter::update(std::span<const DetectedObject> objects) {
  // A box trembles, so an object that stands on a line would cross it again and again.
  constexpr float kClearance = 0.1f;
  constexpr std::int64_t kLongGone = 1000;
  ++frame_;
  for (const DetectedObject& object : objects) {
    if (object.track_id == 0)
      fail("an object has no track_id; let a Tracker follow the objects before they are counted");
    History& history = histories_[object.track_id];
    history.label = object.label;
    ++history.sightings;
    history.last_frame = frame_;
    history.passages.resize(lines_.size());
    history.last_inside.resize(zones_.size());
    const CentredBox box = CentredBox::from(object.box);
    const Vertex now = {box.x, box.y};
    for (std::size_t i = 0; i < zones_.size(); ++i) {
      if (lies_in_zone(now, zones_[i])) history.last_inside[i] = frame_;
    }
    for (std::size_t i = 0; i < lines_.size(); ++i) {
      const float distance = distance_from(lines_[i], now);
      if (std::abs(distance) <= kClearance * std::min(box.width, box.height)) continue;
      Passage& passage = history.passages[i];
      const CountingLine path = {passage.last_clear.value_or(now), now};
      passage.last_clear = now;
      if (distance * distance_from(lines_[i], path.from) < 0 &&
          distance_from(path, lines_[i].from) * distance_from(path, lines_[i].to) <= 0)
        ++(distance < 0 ? passage.forward : passage.backward);
    }
  }
  std::erase_if(histories_, [&](const auto& entry) {
    const bool is_gone = frame_ - entry.second.last_frame > kLongGone;
    if (is_gone) add_to(settled_, entry.second);
    return is_gone;
  });
}

void Counter::add_to(Counts& counts, const History& history) const {
  constexpr std::int64_t kFewestSightings = 3;
  const auto add = [&](Counts::ByClass& by_class, int count) {
    if (count > 0 && history.sightings >= kFewestSightings) by_class[history.label] += count;
  };
  add(counts.objects, 1);
  for (std::size_t i = 0; i < lines_.size(); ++i) {
    add(counts.lines[i].forward, history.passages[i].forward);
    add(counts.lines[i].backward, history.passages[i].backward);
  }
  for (std::size_t i = 0; i < zones_.size(); ++i) {
    add(counts.zones[i].visitors, history.last_inside[i] > 0 ? 1 : 0);
    add(counts.zones[i].inside, history.last_inside[i] == frame_ ? 1 : 0);
  }
}

Counts Counter::counts() const {
  Counts counts = settled_;
  for (const auto& [id, history] : histories_) add_to(counts, history);
  return counts;
}

void Counter::draw(Image& image) const {
  constexpr Colour kYellow = {250, 204, 21};
  require_valid(image);
  if (image.channels != 3) fail("the picture has {} channels, but lines and zones are drawn on RGB", image.channels);
  const auto mark = [&](const Polygon& corners, const std::string& text) {
    draw_polygon(image, corners, kYellow);
    draw_box(image, {corners[0].x, corners[0].y, 0, 0}, text, kYellow);
  };
  const Counts now = counts();
  for (std::size_t i = 0; i < lines_.size(); ++i)
    mark({lines_[i].from, lines_[i].to},
         fmt::format("{} forward, {} backward", total_of(now.lines[i].forward), total_of(now.lines[i].backward)));
  for (std::size_t i = 0; i < zones_.size(); ++i)
    mark(zones_[i],
         fmt::format("{} inside, {} in all", total_of(now.zones[i].inside), total_of(now.zones[i].visitors)));
}

}  // namespace darkling

// Counter: tracked objects over lines and in zones.
#include "darkling/counter.hpp"

#include <cmath>
#include <optional>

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

/// By the even-odd rule.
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

/// One object's crossings of one line.
struct LineCrossings {
  std::optional<Vertex> last_clear;  // Where it last was, clear of the line.
  int forward = 0;
  int backward = 0;

  void update(const CountingLine& line, const CentredBox& box) {
    // Hysteresis, as a share of the box: a box trembles, so an object on the line would cross it again and again.
    constexpr float kClearance = 0.1f;
    const Vertex now = {box.x, box.y};
    const float distance = distance_from(line, now);
    if (std::abs(distance) <= kClearance * std::min(box.width, box.height)) return;
    const CountingLine path = {last_clear.value_or(now), now};
    last_clear = now;
    // Two segments intersect if the ends of each lie on opposite sides of the other.
    if (distance * distance_from(line, path.from) < 0 &&
        distance_from(path, line.from) * distance_from(path, line.to) <= 0)
      ++(distance < 0 ? forward : backward);
  }
};

struct TrackHistory {
  std::string label;
  std::int64_t hits = 0;
  std::int64_t last_frame = 0;
  std::vector<LineCrossings> crossings;   // By line.
  std::vector<std::int64_t> last_inside;  // By zone; 0 for never.

  void add_to(Counts& counts, std::int64_t frame) const {
    constexpr std::int64_t kFewestHits = 3;
    const auto add = [&](Counts::ByClass& by_class, int count) {
      if (count > 0 && hits >= kFewestHits) by_class[label] += count;
    };
    add(counts.objects, 1);
    for (std::size_t i = 0; i < crossings.size(); ++i) {
      add(counts.lines[i].forward, crossings[i].forward);
      add(counts.lines[i].backward, crossings[i].backward);
    }
    for (std::size_t i = 0; i < last_inside.size(); ++i) {
      add(counts.zones[i].visitors, last_inside[i] > 0 ? 1 : 0);
      add(counts.zones[i].inside, last_inside[i] == frame ? 1 : 0);
    }
  }
};

struct Counter::State {
  std::vector<CountingLine> lines;
  std::vector<CountingZone> zones;
  std::int64_t frame = 0;
  std::map<int, TrackHistory> histories = {};  // By track_id.
  Counts settled = {};                         // Of the objects that are long gone.
};

Counter::Counter(std::vector<CountingLine> lines, std::vector<CountingZone> zones)
    : state_(new State{std::move(lines), std::move(zones)}) {
  for (const auto& [from, to] : state_->lines) {
    if (!std::isnormal(std::hypot(to.x - from.x, to.y - from.y)))
      fail("the line from ({}, {}) to ({}, {}) has no direction; give two different points", from.x, from.y, to.x,
           to.y);
  }
  for (CountingZone& zone : state_->zones) {
    if (zone.size() == 2) zone = corners_of(CentredBox::from_edges(zone[0].x, zone[0].y, zone[1].x, zone[1].y));
    if (zone.empty() || !std::isnormal(signed_area(zone)))
      fail("a zone has no area; give two opposite corners, or three or more in the order of a walk around it");
  }
  state_->settled.lines.resize(state_->lines.size());
  state_->settled.zones.resize(state_->zones.size());
}

Counter::Counter(Counter&& other) noexcept = default;
Counter::~Counter() = default;

void Counter::update(std::span<const DetectedObject> objects) {
  constexpr std::int64_t kFramesUntilSettled = 1000;
  State& state = *state_;
  ++state.frame;
  for (const DetectedObject& object : objects) {
    if (object.track_id == 0) fail("an object has no track_id; give the objects to a Tracker before they are counted");
    TrackHistory& history = state.histories[object.track_id];
    history.label = object.label;
    ++history.hits;
    history.last_frame = state.frame;
    history.crossings.resize(state.lines.size());
    history.last_inside.resize(state.zones.size());
    const CentredBox box = CentredBox::from(object.box);
    for (std::size_t i = 0; i < state.lines.size(); ++i) history.crossings[i].update(state.lines[i], box);
    for (std::size_t i = 0; i < state.zones.size(); ++i) {
      if (lies_in_zone({box.x, box.y}, state.zones[i])) history.last_inside[i] = state.frame;
    }
  }
  std::erase_if(state.histories, [&](const auto& entry) {
    const bool is_gone = state.frame - entry.second.last_frame > kFramesUntilSettled;
    if (is_gone) entry.second.add_to(state.settled, state.frame);
    return is_gone;
  });
}

Counts Counter::counts() const {
  Counts counts = state_->settled;
  for (const auto& [id, history] : state_->histories) history.add_to(counts, state_->frame);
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
  for (std::size_t i = 0; i < state_->lines.size(); ++i)
    mark({state_->lines[i].from, state_->lines[i].to},
         fmt::format("{} forward, {} backward", total_of(now.lines[i].forward), total_of(now.lines[i].backward)));
  for (std::size_t i = 0; i < state_->zones.size(); ++i)
    mark(state_->zones[i],
         fmt::format("{} inside, {} in all", total_of(now.zones[i].inside), total_of(now.zones[i].visitors)));
}

}  // namespace darkling

// Counter: tracked objects over lines and in zones.
#include "darkling/counter.hpp"

#include <cmath>
#include <optional>
#include <utility>

#include "base/error.hpp"
#include "geometry/polygon.hpp"
#include "image/draw.hpp"
#include "image/marks.hpp"
#include "image/pixels.hpp"
#include "track/places.hpp"

namespace darkling {
namespace {

std::int64_t total_of(const Counts::ByClass& counts) {
  std::int64_t total = 0;
  for (const auto& [label, count] : counts) total += count;
  return total;
}

/// Hysteresis, or an object on the line would cross it again and again. A steady box needs less than a trembling one.
float clearance_for(const CountingLine& line, const CentredBox& box, Vertex jitter) {
  constexpr float kLeastShare = 0.2f;
  constexpr float kJitters = 2.5f;
  const float across = std::abs(line.to.x - line.from.x);
  const float down = std::abs(line.to.y - line.from.y);
  const auto along_normal = [&](float x, float y) { return (x * down + y * across) / std::hypot(across, down); };
  return std::min(std::max(kLeastShare * std::min(box.width, box.height), kJitters * along_normal(jitter.x, jitter.y)),
                  along_normal(box.width, box.height) / 2);
}

/// Forward and backward, on a screen.
std::pair<const char*, const char*> arrows_of(const CountingLine& line) {
  const float across = line.to.x - line.from.x;
  const float down = line.to.y - line.from.y;
  if (std::abs(down) >= std::abs(across)) return down > 0 ? std::pair("→", "←") : std::pair("←", "→");
  return across > 0 ? std::pair("↑", "↓") : std::pair("↓", "↑");
}

}  // namespace

/// How much a box's centre trembles along one axis: the usual change in its speed.
struct Jitter {
  float amount = 0;
  float centre = 0;
  float velocity = 0;

  void update(float now, std::int64_t frames, std::int64_t hits) {
    constexpr float kLeastGain = 0.1f;
    const float speed = hits > 1 ? (now - centre) / static_cast<float>(frames) : 0;
    if (hits > 2)
      amount = std::lerp(amount, std::abs(speed - velocity), std::max(1 / static_cast<float>(hits - 2), kLeastGain));
    centre = now;
    velocity = speed;
  }
};

/// Where an object is, and how surely.
struct Sighting {
  CentredBox box;
  Vertex jitter;
  Moment moment;

  Vertex centre() const { return {box.x, box.y}; }
};

struct Transition {
  CountEvent::Direction direction;
  Moment moment;
};

/// One object at one line.
struct LineWatch {
  std::optional<Vertex> last_clear;  // Where it last was, clear of the line.
  bool is_on_left = false;
  Moment changed_side;

  std::optional<Transition> update(const CountingLine& line, const Sighting& now) {
    const float distance = distance_from(line, now.centre());
    if (std::exchange(is_on_left, distance < 0) != (distance < 0)) changed_side = now.moment;
    if (std::abs(distance) <= clearance_for(line, now.box, now.jitter)) return std::nullopt;
    const CountingLine path = {last_clear.value_or(now.centre()), now.centre()};
    last_clear = now.centre();
    // Two segments intersect if the ends of each lie on opposite sides of the other.
    if (distance * distance_from(line, path.from) < 0 &&
        distance_from(path, line.from) * distance_from(path, line.to) <= 0)
      return Transition{is_on_left ? CountEvent::Direction::forward : CountEvent::Direction::backward, changed_side};
    return std::nullopt;
  }
};

/// One object at one zone. It enters at once, since a zone may be narrow, but one bad box does not make it leave.
struct ZoneWatch {
  bool is_inside = false;
  bool has_visited = false;
  std::optional<Moment> left;  // When its centre did.
  int frames_outside = 0;

  std::optional<Transition> update(const CountingZone& zone, const Sighting& now) {
    if (lies_in_zone(now.centre(), zone)) {
      left.reset();
      frames_outside = 0;
      return std::exchange(is_inside, true) ? std::nullopt
                                            : std::optional(Transition{CountEvent::Direction::in, now.moment});
    }
    constexpr int kFramesToLeave = 3;
    if (!left) left = now.moment;
    if (++frames_outside < kFramesToLeave) return std::nullopt;
    for (std::size_t i = 0; is_inside && i < zone.size(); ++i) {
      const CountingLine side = {zone[i], zone[(i + 1) % zone.size()]};
      if (distance_to_segment(now.centre(), side.from, side.to) <= clearance_for(side, now.box, now.jitter))
        return std::nullopt;
    }
    return leave(now.moment);
  }

  std::optional<Transition> leave(Moment last_seen) {
    if (!std::exchange(is_inside, false)) return std::nullopt;
    return Transition{CountEvent::Direction::out, left.value_or(last_seen)};
  }
};

struct TrackHistory {
  std::string label;
  std::int64_t hits = 0;
  std::int64_t last_frame = 0;
  Moment last_seen;
  Jitter x;
  Jitter y;
  std::vector<LineWatch> lines;
  std::vector<ZoneWatch> zones;
  std::vector<CountEvent> pending;  // Until it counts.

  bool counts() const {
    constexpr std::int64_t kFewestHits = 3;
    return hits >= kFewestHits;
  }

  void note(std::optional<Transition> transition, std::size_t place) {
    if (transition) pending.push_back({transition->moment, 0, {}, transition->direction, static_cast<int>(place)});
  }

  void update(const DetectedObject& object, const CountingPlaces& places, std::int64_t frame, Moment moment) {
    label = object.label;
    last_seen = moment;
    const std::int64_t frames = frame - std::exchange(last_frame, frame);
    const CentredBox box = CentredBox::from(object.box);
    ++hits;
    x.update(box.x, frames, hits);
    y.update(box.y, frames, hits);
    const Sighting now = {box, {x.amount, y.amount}, moment};
    lines.resize(places.lines.size());
    zones.resize(places.zones.size());
    for (std::size_t i = 0; i < lines.size(); ++i) note(lines[i].update(places.lines[i], now), i);
    for (std::size_t i = 0; i < zones.size(); ++i) note(zones[i].update(places.zones[i], now), i);
  }
};

struct Counter::State {
  CountingPlaces given;
  CountingPlaces places = given;  // In pixels of the last frame.
  std::int64_t frame = 0;
  std::map<int, TrackHistory> histories = {};  // By track_id.
  Counts settled = {};                         // The sums of the events, and the objects that are long gone.
  std::vector<CountEvent> events = {};

  void settle(int track_id, TrackHistory& history) {
    using enum CountEvent::Direction;
    for (CountEvent& event : std::exchange(history.pending, {})) {
      event.track_id = track_id;
      event.label = history.label;
      if (event.direction == forward) ++settled.lines[event.place].forward[event.label];
      if (event.direction == backward) ++settled.lines[event.place].backward[event.label];
      if (event.direction == in && !std::exchange(history.zones[event.place].has_visited, true))
        ++settled.zones[event.place].visitors[event.label];
      events.push_back(std::move(event));
    }
  }
};

std::string_view direction_name(CountEvent::Direction direction) {
  return std::array{"forward", "backward", "in", "out"}.at(static_cast<std::size_t>(direction));
}

Counter::Counter(std::vector<CountingLine> lines, std::vector<CountingZone> zones)
    : state_(new State{{std::move(lines), std::move(zones)}}) {
  state_->settled.lines.resize(state_->places.lines.size());
  state_->settled.zones.resize(state_->places.zones.size());
}

Counter::Counter(Counter&& other) noexcept = default;
Counter::~Counter() = default;

void Counter::update(std::span<const DetectedObject> objects, std::optional<Size> frame, std::optional<Moment> moment) {
  constexpr std::int64_t kFramesUntilLost = 30;
  constexpr std::int64_t kFramesUntilForgotten = 1000;
  State& state = *state_;
  state.places = state.given.in_pixels(frame);
  const Moment now = moment.value_or(Moment{state.frame});
  ++state.frame;
  state.events.clear();
  for (const DetectedObject& object : objects) {
    if (object.track_id == 0) fail("an object has no track_id; give the objects to a Tracker before they are counted");
    state.histories[object.track_id].update(object, state.places, state.frame, now);
  }
  for (auto& [track_id, history] : state.histories) {
    for (std::size_t i = 0; state.frame - history.last_frame > kFramesUntilLost && i < history.zones.size(); ++i)
      history.note(history.zones[i].leave(history.last_seen), i);
    if (history.counts()) state.settle(track_id, history);
  }
  std::erase_if(state.histories, [&](const auto& entry) {
    const bool is_gone = state.frame - entry.second.last_frame > kFramesUntilForgotten;
    if (is_gone && entry.second.counts()) ++state.settled.objects[entry.second.label];
    return is_gone;
  });
}

void Counter::add_picture(std::span<const DetectedObject> objects, Size picture) {
  State& state = *state_;
  state.places = state.given.in_pixels(picture);
  state.events.clear();
  for (Counts::Zone& zone : state.settled.zones) zone.inside.clear();
  for (const DetectedObject& object : objects) {
    ++state.settled.objects[object.label];
    for (int i = 0; i < std::ssize(state.places.zones); ++i) {
      if (!lies_in_zone(object.centre(), state.places.zones[i])) continue;
      ++state.settled.zones[i].visitors[object.label];
      ++state.settled.zones[i].inside[object.label];
      state.events.push_back({{}, 0, object.label, CountEvent::Direction::in, i});
    }
  }
}

Counts Counter::counts() const {
  Counts counts = state_->settled;
  for (const auto& [id, history] : state_->histories) {
    if (!history.counts()) continue;
    ++counts.objects[history.label];
    for (std::size_t i = 0; i < history.zones.size(); ++i) {
      if (history.zones[i].is_inside && !history.zones[i].left && history.last_frame == state_->frame)
        ++counts.zones[i].inside[history.label];
    }
  }
  return counts;
}

std::span<const CountEvent> Counter::events() const { return state_->events; }

void Counter::draw(Image& image) const {
  require_valid(image);
  if (image.channels != 3) fail("the picture has {} channels, but lines and zones are drawn on RGB", image.channels);
  const float width = line_width_for(image);
  TagLayout tags(image, {});
  const auto mark = [&](const Polygon& corners, Vertex at, std::string text) {
    draw_polygon(image, corners, {kInk, width + 2, 0.4f});
    draw_polygon(image, corners, {kWhite, width});
    tags.add_at(at, std::move(text), kWhite);
  };
  const Counts now = counts();
  for (std::size_t i = 0; i < state_->places.lines.size(); ++i) {
    const auto [from, to] = state_->places.lines[i];
    const auto [ahead, back] = arrows_of({from, to});
    mark({from, to}, from,
         fmt::format("{} {}  {} {}", ahead, total_of(now.lines[i].forward), back, total_of(now.lines[i].backward)));
  }
  for (std::size_t i = 0; i < state_->places.zones.size(); ++i) {
    const CountingZone& zone = state_->places.zones[i];
    const CentredBox bounds = bounds_of(std::array{Ring{zone}});
    mark(zone, {bounds.x, bounds.bottom() + static_cast<float>(text_height_for(image)) / 2},
         fmt::format("{} inside, {} in all", total_of(now.zones[i].inside), total_of(now.zones[i].visitors)));
  }
  tags.draw();
}

}  // namespace darkling

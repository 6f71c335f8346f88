// Counter: tracked objects over lines and in zones.
#include "darkling/counter.hpp"

#include <cmath>
#include <optional>
#include <utility>

#include "base/error.hpp"
#include "geometry/instance.hpp"
#include "image/draw.hpp"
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

/// One object's crossings of one line.
struct LineCrossings {
  std::optional<Vertex> last_clear;  // Where it last was, clear of the line.
  int forward = 0;
  int backward = 0;

  void update(const CountingLine& line, const CentredBox& box, Vertex jitter) {
    const Vertex now = {box.x, box.y};
    const float distance = distance_from(line, now);
    if (std::abs(distance) <= clearance_for(line, box, jitter)) return;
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
  Jitter x;
  Jitter y;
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
  CountingPlaces given;
  CountingPlaces places = given;  // In pixels of the last frame.
  std::int64_t frame = 0;
  std::map<int, TrackHistory> histories = {};  // By track_id.
  Counts settled = {};                         // Of the objects that are long gone.
};

Counter::Counter(std::vector<CountingLine> lines, std::vector<CountingZone> zones)
    : state_(new State{{std::move(lines), std::move(zones)}}) {
  state_->settled.lines.resize(state_->places.lines.size());
  state_->settled.zones.resize(state_->places.zones.size());
}

Counter::Counter(Counter&& other) noexcept = default;
Counter::~Counter() = default;

void Counter::update(std::span<const DetectedObject> objects, std::optional<Size> frame) {
  constexpr std::int64_t kFramesUntilSettled = 1000;
  State& state = *state_;
  state.places = state.given.in_pixels(frame);
  ++state.frame;
  for (const DetectedObject& object : objects) {
    if (object.track_id == 0) fail("an object has no track_id; give the objects to a Tracker before they are counted");
    TrackHistory& history = state.histories[object.track_id];
    history.label = object.label;
    ++history.hits;
    const std::int64_t frames = state.frame - std::exchange(history.last_frame, state.frame);
    history.crossings.resize(state.places.lines.size());
    history.last_inside.resize(state.places.zones.size());
    const CentredBox box = CentredBox::from(object.box);
    history.x.update(box.x, frames, history.hits);
    history.y.update(box.y, frames, history.hits);
    for (std::size_t i = 0; i < state.places.lines.size(); ++i)
      history.crossings[i].update(state.places.lines[i], box, {history.x.amount, history.y.amount});
    for (std::size_t i = 0; i < state.places.zones.size(); ++i) {
      if (lies_in_zone({box.x, box.y}, state.places.zones[i])) history.last_inside[i] = state.frame;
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
  for (std::size_t i = 0; i < state_->places.lines.size(); ++i)
    mark({state_->places.lines[i].from, state_->places.lines[i].to},
         fmt::format("{} forward, {} backward", total_of(now.lines[i].forward), total_of(now.lines[i].backward)));
  for (std::size_t i = 0; i < state_->places.zones.size(); ++i)
    mark(state_->places.zones[i],
         fmt::format("{} inside, {} in all", total_of(now.zones[i].inside), total_of(now.zones[i].visitors)));
}

}  // namespace darkling

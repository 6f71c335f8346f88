// Counts of tracked objects: in all, over lines, and in zones.
#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "darkling/shapes.hpp"

namespace darkling {

/// In pixels, or in fractions of the frame if no number is above 1. To someone who walks along it on the screen,
/// `forward` is from their right to their left: rightwards over a line that points down, and upwards over one that
/// points right.
struct CountingLine {
  Vertex from;
  Vertex to;
};

/// The corners of a polygon, or two opposite ones of a rectangle. In the same units.
using CountingZone = std::vector<Vertex>;

struct Counts {
  using ByClass = std::map<std::string, std::int64_t>;
  struct Line {
    ByClass forward;
    ByClass backward;
  };
  struct Zone {
    ByClass visitors;  // Each object once, however often it comes.
    ByClass inside;    // In the last frame.
  };

  ByClass objects;
  std::vector<Line> lines;
  std::vector<Zone> zones;
};

/// When a frame was taken.
struct Moment {
  std::int64_t frame = 0;
  double seconds = 0;
};

/// An object's crossing of a line, or its entry into or exit from a zone.
struct CountEvent {
  enum class Direction { forward, backward, in, out };

  Moment moment;
  int track_id = 0;
  std::string label;
  Direction direction = Direction::forward;
  int place = 0;  // Which of the lines, or of the zones, from 0.

  bool is_crossing() const { return direction == Direction::forward || direction == Direction::backward; }
};

DARKLING_API std::string_view direction_name(CountEvent::Direction direction);

/// Counts tracked objects by the centres of their boxes. An object counts once it has been seen in three frames, with
/// all that it has done, and as the class that it has then.
class DARKLING_API Counter {
 public:
  explicit Counter(std::vector<CountingLine> lines = {}, std::vector<CountingZone> zones = {});
  Counter(Counter&& other) noexcept;
  ~Counter();

  /// Takes the next frame from a Tracker. With its size, which fractions need, a line or zone outside it is refused.
  /// Without a moment, frames are numbered from 0.
  void update(std::span<const DetectedObject> objects, std::optional<Size> frame = {},
              std::optional<Moment> moment = {});
  /// Takes a picture that follows from no other, whose objects are all new and need no track_id.
  void add_picture(std::span<const DetectedObject> objects, Size picture);
  Counts counts() const;
  /// Those that the last frame has made sure of, which may have happened some frames before. The counts are their sums.
  std::span<const CountEvent> events() const;
  /// Draws the lines and zones, with their counts, on an RGB picture.
  void draw(Image& image) const;

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace darkling

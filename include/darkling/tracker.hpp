// Lasting ids for the objects in a video.
#pragma once

#include <memory>

#include "darkling/shapes.hpp"

namespace darkling {

/// Gives the objects in successive frames lasting ids. It goes by place, size and speed, and prefers the same class.
class DARKLING_API Tracker {
 public:
  /// An object keeps its id through this many frames in which it is not found, or only weakly.
  explicit Tracker(int memory = 30);
  Tracker(Tracker&& other) noexcept;
  ~Tracker();

  /// Sets the track_id of each object in the next frame. Give it all that was found down to weak_threshold(threshold).
  /// An object under `threshold` can only continue a track, as in ByteTrack, and is else removed. So is a second box
  /// of the same object, and one whose track is not yet confirmed, which after the first frame takes three. Each object
  /// takes the class that its track has mostly had.
  void update(std::vector<DetectedObject>& objects, float threshold);
  static float weak_threshold(float threshold);

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace darkling

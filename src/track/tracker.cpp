// ByteTrack's two rounds of association, by greedy matching on buffered IoU, with an alpha-beta filter for motion.
#include "darkling/tracker.hpp"

#include <algorithm>
#include <cmath>
#include <map>

#include "geometry/overlap.hpp"

namespace darkling {

/// Where an object is along one axis, in pixels.
struct AxisFilter {
  float centre = 0;
  float size = 0;
  float velocity = 0;  // For each frame.

  float predict(int frames) const { return centre + static_cast<float>(frames) * velocity; }

  void correct(float low, float length, int frames, int hits) {
    constexpr float kLeastVelocityGain = 0.3f;
    // A box that shrinks is more often partly hidden than smaller.
    constexpr float kShrinkingGain = 0.05f;
    constexpr float kGrowingGain = 0.5f;
    const float expected = predict(frames);
    // What hides a part of an object holds one edge still. The edge that moved as expected is the object's own.
    const float by_low = low + size / 2;
    const float by_high = low + length - size / 2;
    const float seen = std::abs(by_low - expected) < std::abs(by_high - expected) ? by_low : by_high;
    velocity +=
        std::max(1 / static_cast<float>(hits), kLeastVelocityGain) * (seen - expected) / static_cast<float>(frames);
    const float new_size = std::lerp(size, length, length < size ? kShrinkingGain : kGrowingGain);
    centre = seen == by_low ? low + new_size / 2 : low + length - new_size / 2;
    size = new_size;
  }
};

struct Track {
  struct Vote {
    std::string label;
    float weight = 0;
  };

  int id = 0;
  AxisFilter x;
  AxisFilter y;
  int age = 0;  // Frames since it was last found.
  int hits = 1;
  std::map<int, Vote> votes = {};  // By class.

  const auto& leader() const {
    return *std::ranges::max_element(votes, {}, [](const auto& entry) { return entry.second.weight; });
  }
};

namespace {

constexpr std::size_t kUnmatched = -1;

/// Twice as large, so that an object may move by more than its own size and still overlap itself.
CentredBox buffered(const CentredBox& box) { return {box.x, box.y, 2 * box.width, 2 * box.height}; }

/// NMS works within classes, so an object that might be of two is found twice.
void keep_one_class_each(std::vector<DetectedObject>& objects) {
  constexpr float kSameBox = 0.7f;
  std::ranges::stable_sort(objects, std::greater(), &DetectedObject::score);
  std::vector<DetectedObject> kept;
  for (DetectedObject& object : objects) {
    const auto is_same = [&](const DetectedObject& better) {
      return better.class_id != object.class_id &&
             iou(CentredBox::from(better.box), CentredBox::from(object.box)) > kSameBox;
    };
    if (std::ranges::none_of(kept, is_same)) kept.push_back(std::move(object));
  }
  objects = std::move(kept);
}

/// Continues the tracks that are not yet found in this frame with the objects in `which`, the best pairs first.
/// `matches` has the index of each object's track.
void associate(std::span<Track> tracks, std::span<const DetectedObject> objects, std::span<const std::size_t> which,
               float least_overlap, std::vector<std::size_t>& matches) {
  constexpr float kOtherClassDiscount = 0.8f;
  constexpr float kLostFrameDiscount = 0.99f;
  struct Pair {
    float affinity;
    std::size_t track;
    std::size_t object;
  };
  std::vector<Pair> pairs;
  for (std::size_t t = 0; t < tracks.size(); ++t) {
    const Track& track = tracks[t];
    if (track.age == 0) continue;
    const CentredBox expected =
        buffered({track.x.predict(track.age), track.y.predict(track.age), track.x.size, track.y.size});
    const float recency = std::pow(kLostFrameDiscount, static_cast<float>(track.age));
    for (const std::size_t i : which) {
      const float overlap = iou(expected, buffered(CentredBox::from(objects[i].box)));
      if (overlap <= least_overlap) continue;
      // Another class must be nearly in place, or a car would take over from the person who has got into it.
      if (const bool is_same = objects[i].class_id == track.leader().first; is_same || overlap > 2 * least_overlap)
        pairs.push_back({overlap * (is_same ? 1 : kOtherClassDiscount) * recency, t, i});
    }
  }
  std::ranges::stable_sort(pairs, std::greater(), &Pair::affinity);
  for (const auto& [affinity, t, i] : pairs) {
    Track& track = tracks[t];
    if (track.age == 0 || matches[i] != kUnmatched) continue;
    matches[i] = t;
    track.x.correct(objects[i].box.left, objects[i].box.width, track.age, track.hits);
    track.y.correct(objects[i].box.top, objects[i].box.height, track.age, track.hits);
    track.age = 0;
    ++track.hits;
  }
}

}  // namespace

struct Tracker::State {
  int memory = 0;
  int last_id = 0;
  std::vector<Track> tracks = {};
};

Tracker::Tracker(int memory) : state_(new State{memory}) {}
Tracker::Tracker(Tracker&& other) noexcept = default;
Tracker::~Tracker() = default;

float Tracker::weak_threshold(float threshold) {
  constexpr float kByteTracksLowScore = 0.1f;
  constexpr float kLargestShare = 0.4f;
  return std::min(kByteTracksLowScore, kLargestShare * threshold);
}

void Tracker::update(std::vector<DetectedObject>& objects, float threshold) {
  constexpr float kLeastOverlap = 0.15f;
  constexpr float kLeastOverlapIfWeak = 0.3f;
  std::vector<Track>& tracks = state_->tracks;
  std::erase_if(tracks, [&](const Track& track) { return track.age > state_->memory; });
  for (Track& track : tracks) ++track.age;

  keep_one_class_each(objects);
  std::vector<std::size_t> strong;
  std::vector<std::size_t> weak;
  for (std::size_t i = 0; i < objects.size(); ++i) (objects[i].score < threshold ? weak : strong).push_back(i);
  std::vector<std::size_t> matches(objects.size(), kUnmatched);
  associate(tracks, objects, strong, kLeastOverlap, matches);
  associate(tracks, objects, weak, kLeastOverlapIfWeak, matches);
  for (const std::size_t i : strong) {
    if (matches[i] != kUnmatched) continue;
    const CentredBox box = CentredBox::from(objects[i].box);
    matches[i] = tracks.size();
    tracks.push_back({++state_->last_id, {box.x, box.width}, {box.y, box.height}});
  }

  for (std::size_t i = 0; i < objects.size(); ++i) {
    DetectedObject& object = objects[i];
    object.track_id = 0;
    if (matches[i] == kUnmatched) continue;
    Track& track = tracks[matches[i]];
    Track::Vote& vote = track.votes[object.class_id];
    vote = {object.label, vote.weight + object.score};
    object.track_id = track.id;
    object.class_id = track.leader().first;
    object.label = track.leader().second.label;
  }
  std::erase_if(objects, [](const DetectedObject& object) { return object.track_id == 0; });
}

}  // namespace darkling

#include "darkling/tracker.hpp"
#include <algorithm>
#include <cmath>
#include "geometry/overlap.hpp"

namespace darkling {
namespace {

/// Twice as large, so that an object may move by more than its own size and still meet itself.
CentredBox surroundings(const CentredBox& box) { return {box.x, box.y, 2 * box.width, 2 * box.height}; }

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

}  // namespace

void Tracker::Course::correct(float low, float length, int frames, int sightings) {
  constexpr float kLeastSpeedShare = 0.3f;
  constexpr float kShrinking = 0.05f;
  constexpr float kGrowing = 0.5f;
  const float expected = centre + static_cast<float>(frames) * speed;
  // What hides a part of an object holds one edge still. The edge that moved as expected is the object's own.
  const float by_low = low + size / 2;
  const float by_high = low + length - size / 2;
  const float seen = std::abs(by_low - expected) < std::abs(by_high - expected) ? by_low : by_high;
  speed +=
      std::max(1 / static_cast<float>(sightings), kLeastSpeedShare) * (seen - expected) / static_cast<float>(frames);
  const float new_size = std::lerp(size, length, length < size ? kShrinking : kGrowing);
  centre = seen == by_low ? low + new_size / 2 : low + length - new_size / 2;
  size = new_size;
}

const std::pair<const int, Tracker::Vote>& Tracker::Track::leader() const {
  return *std::ranges::max_element(votes, {}, [](const auto& entry) { return entry.second.weight; });
}

void Tracker::continue_tracks(std::span<const Detection> detections, std::span<const std::size_t> which,
                              float least_overlap, std::vector<std::size_t>& places) {
  constexpr float kOtherClass = 0.8f;
  constexpr float kForEachLostFrame = 0.99f;
  struct Pairing {
    float worth;
    std::size_t track;
    std::size_t found;
  };
  std::vector<Pairing> pairings;
  for (std::size_t place = 0; place < tracks_.size(); ++place) {
    const Track& track = tracks_[place];
    const auto frames = static_cast<float>(track.age);
    const CentredBox expected = surroundings(
        {track.x.centre + frames * track.x.speed, track.y.centre + frames * track.y.speed, track.x.size, track.y.size});
    for (const std::size_t i : which) {
      const float overlap = iou(expected, surroundings(CentredBox::from(detections[i].box)));
      if (track.age == 0 || overlap <= least_overlap) continue;
      // Another class must be nearly in place, or a car would take over from the person who has got into it.
      if (const bool is_same = detections[i].class_id == track.leader().first; is_same || overlap > 2 * least_overlap)
        pairings.push_back({overlap * (is_same ? 1 : kOtherClass) * std::pow(kForEachLostFrame, frames), place, i});
    }
  }
  std::ranges::stable_sort(pairings, std::greater(), &Pairing::worth);
  for (const auto& [worth, place, i] : pairings) {
    Track& track = tracks_[place];
    if (track.age == 0 || places[i] != kNone) continue;
    places[i] = place;
    track.x.correct(detections[i].box.left, detections[i].box.width, track.age, track.sightings);
    track.y.correct(detections[i].box.top, detections[i].box.height, track.age, track.sightings);
    track.age = 0;
    ++track.sightings;
  }
}

std::vector<std::size_t> Tracker::associate(std::span<const Detection> detections, float threshold) {
  constexpr float kLeastOverlap = 0.15f;
  constexpr float kLeastOverlapIfWeak = 0.3f;
  std::erase_if(tracks_, [&](const Track& track) { return track.age > memory_; });
  for (Track& track : tracks_) ++track.age;
  std::vector<std::size_t> strong;
  std::vector<std::size_t> weak;
  for (std::size_t i = 0; i < detections.size(); ++i) (detections[i].score < threshold ? weak : strong).push_back(i);

  std::vector<std::size_t> places(detections.size(), kNone);
  continue_tracks(detections, strong, kLeastOverlap, places);
  continue_tracks(detections, weak, kLeastOverlapIfWeak, places);
  for (const std::size_t i : strong) {
    if (places[i] != kNone) continue;
    const CentredBox box = CentredBox::from(detections[i].box);
    places[i] = tracks_.size();
    tracks_.push_back({++last_id_, {box.x, box.width}, {box.y, box.height}});
  }
  for (std::size_t i = 0; i < detections.size(); ++i) {
    if (places[i] == kNone) continue;
    Vote& vote = tracks_[places[i]].votes[detections[i].class_id];
    vote = {detections[i].label, vote.weight + detections[i].score};
  }
  return places;
}

void Tracker::follow(std::span<Detection> detections) {
  const std::vector<std::size_t> places = associate(detections, -HUGE_VALF);
  for (std::size_t i = 0; i < detections.size(); ++i) detections[i].track_id = tracks_[places[i]].id;
}

void Tracker::follow_objects(std::span<DetectedObject> objects) {
  std::vector<Detection> detections(objects.begin(), objects.end());
  follow(detections);
  for (std::size_t i = 0; i < objects.size(); ++i) objects[i].track_id = detections[i].track_id;
}

void Tracker::update(std::vector<DetectedObject>& objects, float threshold) {
  keep_one_class_each(objects);
  const std::vector<std::size_t> places = associate(std::vector<Detection>(objects.begin(), objects.end()), threshold);
  for (std::size_t i = 0; i < objects.size(); ++i) {
    objects[i].track_id = places[i] == kNone ? 0 : tracks_[places[i]].id;
    if (places[i] == kNone) continue;
    const auto& [class_id, vote] = tracks_[places[i]].leader();
    objects[i].class_id = class_id;
    objects[i].label = vote.label;
  }
  std::erase_if(objects, [](const DetectedObject& object) { return object.track_id == 0; });
}

}  // namespace darkling

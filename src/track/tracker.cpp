// ByteTrack's two rounds of association, each an optimal assignment by the likelihoods of a Kalman filter. A track is
// tentative, and is not reported, until its scores or its motion confirm it.
#include "darkling/tracker.hpp"

#include <algorithm>
#include <cmath>
#include <map>

#include "geometry/nms.hpp"
#include "track/assignment.hpp"
#include "track/motion.hpp"

namespace darkling {

struct Track {
  struct Vote {
    std::string label;
    float weight = 0;
  };

  BoxMotion motion;
  CentredBox origin = motion.box();
  int id = 0;  // Once it is confirmed.
  int hits = 0;
  int missed = 0;                  // Frames since it was last found,
  int since_strong = 0;            // and since that was above the threshold.
  float score = 0;                 // A moving average.
  std::map<int, Vote> votes = {};  // By class.
  std::vector<Vertex> trail = {};

  const auto& leader() const {
    return *std::ranges::max_element(votes, {}, [](const auto& entry) { return entry.second.weight; });
  }

  void add(const DetectedObject& object, float threshold) {
    constexpr float kScoreGain = 0.2f;
    constexpr std::size_t kLongestTrail = 30;
    if (hits++ > 0) motion.correct(CentredBox::from(object.box));
    if (trail.size() == kLongestTrail) trail.erase(trail.begin());
    trail.push_back({motion.box().x, motion.box().y});
    missed = 0;
    if (object.score >= threshold) since_strong = 0;
    score = std::lerp(score, object.score, std::max(1 / static_cast<float>(hits), kScoreGain));
    Vote& vote = votes[object.class_id];
    vote = {object.label, vote.weight + object.score};
  }

  /// In its own sizes.
  float distance_travelled() const {
    const CentredBox now = motion.box();
    return std::hypot(now.x - origin.x, now.y - origin.y) / std::sqrt(now.area());
  }
};

namespace {

constexpr int kUnmatched = -1;

bool is_part_or_whole_of(const CentredBox& a, const CentredBox& b) {
  constexpr float kMostly = 0.5f;
  return intersection(a, b) > kMostly * std::min(a.area(), b.area());
}

/// Best first. NMS works within classes, so an object that might be of two is found twice.
void keep_one_class_each(std::vector<DetectedObject>& objects) {
  std::erase_if(objects, [](const DetectedObject& object) {
    const CentredBox box = CentredBox::from(object.box);
    return !(box.width > 0 && box.height > 0 && std::isfinite(box.x + box.y + box.area() + object.score));
  });
  std::ranges::stable_sort(objects, std::greater(), &DetectedObject::score);
  std::vector<DetectedObject> kept;
  for (DetectedObject& object : objects) {
    const auto is_same = [&](const DetectedObject& better) {
      return better.class_id != object.class_id &&
             iou(CentredBox::from(better.box), CentredBox::from(object.box)) > kSameObjectOverlap;
    };
    if (std::ranges::none_of(kept, is_same)) kept.push_back(std::move(object));
  }
  objects = std::move(kept);
}

}  // namespace

struct Tracker::State {
  int memory = 0;
  int last_id = 0;
  Index frames = 0;
  float usual_best = 0;  // A moving average of the frames' best scores.
  std::vector<Track> tracks = {};

  // Of the frame in hand.
  std::span<const DetectedObject> objects = {};
  float threshold = 0;
  std::vector<int> matches = {};  // Each object's track.

  void advance() {
    constexpr int kTentativeMemory = 1;
    ++frames;
    std::erase_if(tracks, [&](const Track& track) {
      return track.since_strong > memory || (track.id == 0 && track.missed > kTentativeMemory);
    });
    for (Track& track : tracks) {
      track.motion.predict();
      ++track.missed;
      ++track.since_strong;
    }
  }

  /// Continues the confirmed or the tentative tracks that are not yet found, with the objects on one side of the
  /// threshold.
  void associate(bool strong, bool confirmed) {
    constexpr float kMostSurprise = 6;
    constexpr float kMostSurpriseIfWeak = 3;
    constexpr float kOtherClass = 2;  // Or a car would take over from the person who has got into it.
    std::vector<Pairing> pairs;
    for (int t = 0; t < std::ssize(tracks); ++t) {
      const Track& track = tracks[t];
      // One that was confirmed at first sight has no speed yet, which makes even a box in its place a surprise.
      const float allowance = confirmed && track.hits == 1 ? track.motion.surprise(track.motion.box()) : 0;
      for (int i = 0; track.missed > 0 && (track.id > 0) == confirmed && i < std::ssize(objects); ++i) {
        const DetectedObject& object = objects[i];
        if (matches[i] != kUnmatched || (object.score >= threshold) != strong) continue;
        const float gain = (strong ? kMostSurprise : kMostSurpriseIfWeak + allowance) -
                           track.motion.surprise(CentredBox::from(object.box)) -
                           (object.class_id == track.leader().first ? 0 : kOtherClass);
        if (gain > 0) pairs.push_back({t, i, gain});
      }
    }
    for (const auto& [t, i, gain] : best_pairings(pairs)) {
      matches[i] = t;
      tracks[t].add(objects[i], threshold);
    }
  }

  /// Whether an object is a second box of one that has a confirmed track, or a better score.
  bool is_duplicate(int i) const {
    for (int other = 0; other < std::ssize(objects); ++other) {
      if (other == i || matches[other] == kUnmatched || objects[other].class_id != objects[i].class_id) continue;
      if ((other < i || tracks[matches[other]].id > 0) &&
          is_part_or_whole_of(CentredBox::from(objects[i].box), CentredBox::from(objects[other].box)))
        return true;
    }
    return false;
  }

  /// The score at which this detector seems sure of an object, whatever its scale of scores is.
  float sure_score() const {
    constexpr float kShareOfBest = 0.75f;
    return std::max(threshold, kShareOfBest * usual_best);
  }

  bool is_convincing(const Track& track) const {
    constexpr int kLeastHits = 3;
    constexpr float kLeastWay = 2;  // What is mistaken for an object mostly stands still.
    const bool is_sure = track.score >= sure_score();
    // What is there from the start has no earlier frames to show.
    if (frames == 1) return is_sure;
    return track.hits >= kLeastHits &&
           (is_sure || (track.score >= threshold && track.distance_travelled() > kLeastWay));
  }

  void update(std::span<const DetectedObject> found, float least_strong) {
    constexpr float kBestGain = 0.02f;
    objects = found;
    threshold = least_strong;
    matches.assign(objects.size(), kUnmatched);
    advance();
    if (!objects.empty() && objects.front().score >= threshold)
      usual_best = std::lerp(usual_best, objects.front().score, usual_best > 0 ? kBestGain : 1);
    for (const bool confirmed : {true, false}) {
      for (const bool strong : {true, false}) associate(strong, confirmed);
    }
    for (int i = 0; i < std::ssize(objects); ++i) {
      const bool is_new = matches[i] == kUnmatched;
      if (is_new ? objects[i].score < threshold : tracks[matches[i]].id > 0) continue;
      if (is_duplicate(i)) continue;
      if (is_new) {
        matches[i] = static_cast<int>(tracks.size());
        tracks.emplace_back(Track{BoxMotion(CentredBox::from(objects[i].box))}).add(objects[i], threshold);
      }
      if (Track& track = tracks[matches[i]]; is_convincing(track)) track.id = ++last_id;
    }
  }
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
  keep_one_class_each(objects);
  state_->update(objects, threshold);
  for (std::size_t i = 0; DetectedObject & object : objects) {
    const int match = state_->matches[i++];
    object.track_id = match == kUnmatched ? 0 : state_->tracks[match].id;
    if (object.track_id == 0) continue;
    const auto& [class_id, vote] = state_->tracks[match].leader();
    object.class_id = class_id;
    object.label = vote.label;
    object.trail = state_->tracks[match].trail;
  }
  std::erase_if(objects, [](const DetectedObject& object) { return object.track_id == 0; });
}

}  // namespace darkling

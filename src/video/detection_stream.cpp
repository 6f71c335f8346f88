// The loop over pictures and videos: detection in batches, then tracking and counting frame by frame.
#include <deque>

#include "darkling/sources.hpp"
#include "darkling/tracker.hpp"

namespace darkling {

struct DetectionStream::State {
  struct Sequence {
    Tracker tracker;
    Counter counter;
  };

  Model model;
  SourceReader reader;
  DetectOptions options;
  TrackOptions tracking;
  std::vector<int> classes = {options.classes.begin(), options.classes.end()};  // `options` only refers to them.
  float threshold = options.threshold.value_or(model.threshold());
  Sequence pictures = new_sequence();
  std::optional<Sequence> video = new_sequence();
  std::size_t video_index = 0;
  std::deque<DetectedFrame> ready = {};

  Sequence new_sequence() const { return {Tracker(), Counter(tracking.lines, tracking.zones)}; }

  void detect_batch() {
    std::vector<SourceFrame> batch = reader.next_batch();
    if (batch.empty()) return;
    std::vector<std::vector<DetectedObject>> found = model.detect_batch(images_of(batch), options);
    for (std::size_t i = 0; i < batch.size(); ++i) ready.push_back({std::move(batch[i]), std::move(found[i])});
  }

  void track(DetectedFrame& frame) {
    if (frame.is_video && frame.source_index != video_index) {
      video.emplace(new_sequence());
      video_index = frame.source_index;
    }
    auto& [tracker, counter] = frame.is_video ? *video : pictures;
    tracker.update(frame.objects, threshold);
    counter.update(frame.objects, Size{frame.image.width, frame.image.height},
                   frame.is_video ? std::optional(Moment{frame.number, frame.seconds}) : std::nullopt);
    frame.counter = &counter;
  }
};

DetectionStream::DetectionStream(const Model& model, std::vector<std::filesystem::path> sources,
                                 const DetectOptions& options, const TrackOptions& tracking,
                                 SourceOptions source_options)
    : state_(new State{model, {model, std::move(sources), std::move(source_options)}, options, tracking}) {
  state_->options.classes = state_->classes;
  state_->tracking.track |= !tracking.lines.empty() || !tracking.zones.empty();
  if (state_->tracking.track) state_->options.threshold = Tracker::weak_threshold(state_->threshold);
}

DetectionStream::~DetectionStream() = default;

std::optional<DetectedFrame> DetectionStream::next() {
  if (state_->ready.empty()) state_->detect_batch();
  if (state_->ready.empty()) return std::nullopt;
  DetectedFrame frame = std::move(state_->ready.front());
  state_->ready.pop_front();
  if (state_->tracking.track) state_->track(frame);
  return frame;
}

}  // namespace darkling

// The loop over pictures and videos: detection in batches, then tracking and counting frame by frame.
#include <deque>

#include "base/error.hpp"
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
  std::optional<Size> picture_size = {};
  std::deque<DetectedFrame> ready = {};

  Sequence new_sequence() const { return {Tracker(), Counter(tracking.lines, tracking.zones)}; }

  bool is_counting() const { return tracking.track || !tracking.lines.empty() || !tracking.zones.empty(); }
  /// A zone alone does not make pictures the frames of one scene.
  bool is_tracked(const SourceFrame& frame) const {
    return tracking.track || !tracking.lines.empty() || (frame.is_video && !tracking.zones.empty());
  }

  void detect_batch() {
    std::vector<SourceFrame> batch = reader.next_batch();
    if (batch.empty()) return;
    options.threshold = is_tracked(batch.front()) ? Tracker::weak_threshold(threshold) : threshold;
    std::vector<std::vector<DetectedObject>> found = model.detect_batch(images_of(batch), options);
    for (std::size_t i = 0; i < batch.size(); ++i) ready.push_back({std::move(batch[i]), std::move(found[i])});
  }

  void require_one_scene(const SourceFrame& picture) {
    const Size size = {picture.image.width, picture.image.height};
    if (!picture_size) picture_size = size;
    if (size != *picture_size)
      fail("{}: is {}x{}, but the picture before it is {}x{}; tracking and lines need the frames of one scene",
           picture.source, size.width, size.height, picture_size->width, picture_size->height);
  }

  void count(DetectedFrame& frame) {
    if (frame.is_video && frame.source_index != video_index) {
      video.emplace(new_sequence());
      video_index = frame.source_index;
    }
    auto& [tracker, counter] = frame.is_video ? *video : pictures;
    frame.counter = &counter;
    if (!is_tracked(frame)) return counter.add_picture(frame.objects, {frame.image.width, frame.image.height});
    if (!frame.is_video) require_one_scene(frame);
    tracker.update(frame.objects, threshold);
    counter.update(frame.objects, Size{frame.image.width, frame.image.height},
                   frame.is_video ? std::optional(Moment{frame.number, frame.seconds}) : std::nullopt);
  }
};

DetectionStream::DetectionStream(const Model& model, std::vector<std::filesystem::path> sources,
                                 const DetectOptions& options, const TrackOptions& tracking,
                                 SourceOptions source_options)
    : state_(new State{model, {model, std::move(sources), std::move(source_options)}, options, tracking}) {
  state_->options.classes = state_->classes;
}

DetectionStream::~DetectionStream() = default;

std::optional<DetectedFrame> DetectionStream::next() {
  if (state_->ready.empty()) state_->detect_batch();
  if (state_->ready.empty()) return std::nullopt;
  DetectedFrame frame = std::move(state_->ready.front());
  state_->ready.pop_front();
  if (state_->is_counting()) state_->count(frame);
  return frame;
}

}  // namespace darkling

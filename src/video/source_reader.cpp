// Pictures and videos in batches.
#include <deque>
#include <future>
#include <thread>
#include <utility>

#include "base/error.hpp"
#include "darkling/sources.hpp"
#include "image/codecs.hpp"
#include "platform/files.hpp"

namespace darkling {

namespace {

/// A batch of large pictures is cut short at this size.
constexpr std::size_t kMostBytesInBatch = 256 << 20;

/// Nothing if the source is a video.
std::optional<Image> load_if_still(const std::filesystem::path& source, int channels) {
  if (!is_video(path_text(source))) return load_image(source, channels);
  try {
    if (is_file(source) && InputFile(source).peek(kPictureHeadBytes).starts_with("GIF8"))
      return load_image(source, channels);
  } catch (const Error&) {
    // It is animated, or opening it as a video will say what is wrong.
  }
  return std::nullopt;
}

}  // namespace

class SourceReader::State {
 public:
  State(const Model& model, std::vector<std::filesystem::path> sources, SourceOptions options)
      : sources_(std::move(sources)),
        options_(std::move(options)),
        batch_size_(model.batch_size()),
        channels_(model.input_channels() == 4 ? 4 : 3),
        range_(model.value_range()) {}

  std::vector<SourceFrame> next_batch() {
    batch_bytes_ = 0;
    while (batch_.empty()) {
      report_events();
      if (phase_ == Phase::pictures && !has_more_sources()) break;
      try {
        phase_ == Phase::pictures ? read_pictures() : read_frames();
      } catch (const Error& error) {
        failure_ = error;
        if (phase_ == Phase::video) phase_ = Phase::video_ended;
      }
    }
    return std::exchange(batch_, {});
  }

 private:
  enum class Phase { pictures, video, video_ended };

  bool has_more_sources() const { return next_ < sources_.size() && !(options_.video.stop && options_.video.stop()); }
  bool has_room() const { return batch_.size() < batch_size_ && batch_bytes_ <= kMostBytesInBatch; }

  void add(SourceFrame frame) {
    if (frame.image.deep && !range_) assume_range(frame);
    frame.image = in_range(std::move(frame.image), range_);
    batch_bytes_ += batch_.emplace_back(std::move(frame)).image.pixels.size();
  }

  /// From the first frame that needs one, and the pictures that are still to come.
  void assume_range(const SourceFrame& first) {
    range_ = shared_range(first.image, sources_.size() - next_, [&](std::size_t i) {
      return load_if_still(sources_[next_ + i], channels_).value_or(Image());
    });
    log_info(options_.video.on_message,
             "the model has no value_range, so 16-bit and float pictures are scaled from {:g} to {:g}", range_->black,
             range_->white);
  }

  /// These wait until the caller has had the frames that came before them.
  void report_events() {
    if (const std::optional<Error> failure = std::exchange(failure_, {})) {
      if (!options_.on_error) throw Error(*failure);
      options_.on_error(*failure);
    }
    if (phase_ != Phase::video_ended) return;
    video_.reset();
    phase_ = Phase::pictures;
    if (options_.on_video_end) options_.on_video_end();
  }

  /// Takes the next source, and starts a thread on each of those after it.
  std::optional<Image> load_next() {
    const std::size_t ahead = std::clamp<std::size_t>(std::thread::hardware_concurrency(), 1, batch_size_);
    for (std::size_t i = next_ + loading_.size(); i < std::min(next_ + 1 + ahead, sources_.size()); ++i)
      loading_.push_back(
          std::async(i == 0 ? std::launch::deferred : std::launch::async, load_if_still, sources_[i], channels_));
    std::future<std::optional<Image>> first = std::move(loading_.front());
    loading_.pop_front();
    ++next_;
    return first.get();
  }

  /// Until the batch is full, or the source is a video.
  void read_pictures() {
    while (phase_ == Phase::pictures && has_room() && has_more_sources()) {
      current_ = next_;
      if (std::optional<Image> image = options_.videos_only ? (++next_, std::nullopt) : load_next()) {
        SourceFrame frame;
        frame.source = path_text(sources_[current_]);
        frame.source_index = current_;
        frame.image = std::move(*image);
        add(std::move(frame));
      } else {
        phase_ = Phase::video;
      }
    }
  }

  void read_frames() {
    if (!video_) {
      if (options_.on_video_start) options_.on_video_start();
      video_ = open_video(path_text(sources_[current_]), options_.video);
    }
    const std::string name = without_secrets(path_text(sources_[current_]));
    while (std::optional<Frame> frame = video_->next()) {
      add({std::move(*frame), name, current_, true, video_->frames_per_second(), video_->frame_count()});
      // A live source's frame must not wait for the next.
      if (!has_room() || video_->frame_count() == 0) return;
    }
    phase_ = Phase::video_ended;
  }

  const std::vector<std::filesystem::path> sources_;
  const SourceOptions options_;
  const std::size_t batch_size_;
  const int channels_;

  std::optional<ValueRange> range_;
  Phase phase_ = Phase::pictures;
  std::size_t current_ = 0;
  std::size_t next_ = 0;
  std::deque<std::future<std::optional<Image>>> loading_;  // From `next_` on.
  std::unique_ptr<VideoReader> video_;
  std::optional<Error> failure_;
  std::vector<SourceFrame> batch_;
  std::size_t batch_bytes_ = 0;
};

SourceReader::SourceReader(const Model& model, std::vector<std::filesystem::path> sources, SourceOptions options)
    : state_(std::make_unique<State>(model, std::move(sources), std::move(options))) {}
SourceReader::~SourceReader() = default;
std::vector<SourceFrame> SourceReader::next_batch() { return state_->next_batch(); }

std::vector<ImageView> images_of(std::span<const SourceFrame> frames) {
  std::vector<ImageView> images(frames.size());
  std::ranges::transform(frames, images.begin(), &SourceFrame::image);
  return images;
}

}  // namespace darkling

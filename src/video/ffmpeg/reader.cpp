// The VideoReader: decodes ahead on a thread, and reconnects with exponential backoff.
#include <atomic>
#include <condition_variable>
#include <deque>
#include <mutex>
#include <thread>
#include <utility>
#include "video/ffmpeg/decoder.hpp"

namespace darkling::DARKLING_FFMPEG {
namespace {

class ThreadedReader final : public VideoReader {
 public:
  ThreadedReader(std::string source, const VideoOptions& options)
      : source_(std::move(source)),
        options_(with_own_stop(options)),
        decoder_(std::make_unique<Decoder>(source_, options_)),
        rate_(decoder_->frames_per_second()),
        count_(decoder_->frame_count()),
        thread_([this] { decode(); }) {}

  ~ThreadedReader() override {
    change([&] { closing_ = true; });
  }

  std::optional<Frame> next() override {
    std::unique_lock lock(mutex_);
    while (true) {
      changed_.wait(lock, [&] { return !ready_.empty() || !messages_.empty() || ended_; });
      if (messages_.empty()) break;
      const std::vector<Message> messages = std::exchange(messages_, {});
      lock.unlock();
      for (const Message& message : messages) {
        if (options_.on_message) options_.on_message(message);
      }
      lock.lock();
    }
    if (ready_.empty() && failure_) std::rethrow_exception(std::exchange(failure_, nullptr));
    if (ready_.empty()) return std::nullopt;
    Frame frame = std::move(ready_.front());
    ready_.pop_front();
    changed_.notify_all();
    lock.unlock();
    if (options_.stop()) return std::nullopt;
    return frame;
  }

  double frames_per_second() const override { return rate_; }
  std::int64_t frame_count() const override { return count_; }

 private:
  VideoOptions with_own_stop(VideoOptions options) {
    if (!(options.timeout > 0 && options.reconnect >= 0))
      fail("the timeout is {} seconds and reconnect is {}; the first must be above 0, and the second not below",
           options.timeout, options.reconnect);
    options.stop = [this, callers = options.stop] { return closing_ || (callers && callers()); };
    return options;
  }

  void change(const std::function<void()>& work) {
    const std::lock_guard lock(mutex_);
    work();
    changed_.notify_all();
  }

  void decode() {
    std::exception_ptr failure;
    try {
      while (const std::optional<std::string> loss = play()) reconnect(*loss);
    } catch (...) {
      failure = std::current_exception();
    }
    change([&] {
      failure_ = failure;
      ended_ = true;
    });
  }

  /// Hands on the frames of one connection. If that is lost and worth another try, says how.
  std::optional<std::string> play() {
    constexpr std::size_t kFramesAhead = 2;
    if (!decoder_) return std::nullopt;
    const bool may_return = decoder_->is_live() && options_.reconnect > 0;
    // Numbers and times go on where they were, with the time of the gap.
    const std::int64_t first_number = frames_;
    const double first_seconds = frames_ > 0 ? last_seconds_ + since_frame_.seconds() : 0;
    try {
      while (std::optional<Frame> frame = decoder_->next()) {
        frames_ = (frame->number += first_number) + 1;
        last_seconds_ = frame->seconds += first_seconds;
        since_frame_ = {};
        pause_ = kFirstPause;
        std::unique_lock lock(mutex_);
        if (decoder_->is_live() && !decoder_->is_segmented()) ready_.clear();
        changed_.wait(lock, [&] { return ready_.size() < kFramesAhead || closing_; });
        ready_.push_back(std::move(*frame));
        changed_.notify_all();
      }
    } catch (const Error& error) {
      if (!may_return) throw;
      return error.what();
    }
    if (!may_return || !decoder_->is_endless() || options_.stop()) return std::nullopt;
    return without_secrets(source_) + ": was lost: it has ended";
  }

  void reconnect(std::string reason) {
    constexpr double kLongestPause = 8;
    change([&] { messages_.push_back({Message::Level::warning, reason + "; trying again"}); });
    for (decoder_.reset(); !decoder_;) {
      if (since_frame_.seconds() > options_.reconnect)
        fail("{}; gave up after {:g} seconds", reason, options_.reconnect);
      for (const Stopwatch paused; paused.seconds() < pause_;
           std::this_thread::sleep_for(std::chrono::milliseconds(20))) {
        if (options_.stop()) return;
      }
      pause_ = std::min(2 * pause_, kLongestPause);
      try {
        decoder_ = std::make_unique<Decoder>(source_, options_);
      } catch (const Error& error) {
        reason = error.what();
      }
    }
    change([&] {
      messages_.push_back({Message::Level::info, fmt::format("{}: is back, after {:.0f} seconds",
                                                             without_secrets(source_), since_frame_.seconds())});
    });
  }

  static constexpr double kFirstPause = 0.25;

  std::string source_;
  std::atomic<bool> closing_ = false;
  VideoOptions options_;
  std::unique_ptr<Decoder> decoder_;
  double rate_;
  std::int64_t count_;

  // Only the decoding thread uses these.
  std::int64_t frames_ = 0;
  double last_seconds_ = 0;
  Stopwatch since_frame_;
  double pause_ = kFirstPause;

  std::mutex mutex_;
  std::condition_variable changed_;
  std::deque<Frame> ready_;
  std::vector<Message> messages_;
  bool ended_ = false;
  std::exception_ptr failure_;
  std::jthread thread_;
};

}  // namespace
}  // namespace darkling::DARKLING_FFMPEG

template <>
std::unique_ptr<darkling::VideoReader> darkling::VideoWithFfmpeg<LIBAVFORMAT_VERSION_MAJOR>::open(
    const std::string& source, const VideoOptions& options) {
  return std::make_unique<DARKLING_FFMPEG::ThreadedReader>(source, options);
}

template <>
bool darkling::VideoWithFfmpeg<LIBAVFORMAT_VERSION_MAJOR>::recognises(const std::filesystem::path& file) {
  return DARKLING_FFMPEG::Decoder(path_text(file), {.stop = [] { return false; }}).has_moving_pictures();
}

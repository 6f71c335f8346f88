#include <atomic>
#include <condition_variable>
#include <deque>
#include <thread>
#include <utility>

#include "media/ffmpeg/decoder.hpp"

namespace darkling::media {
namespace {

class ThreadedReader final : public VideoReader {
 public:
  ThreadedReader(const std::string& source, std::function<bool()> stop)
      : stop_(std::move(stop)),
        decoder_(source, [this] { return closing_ || stop_(); }),
        thread_([this] { decode(); }) {}

  ~ThreadedReader() override {
    const std::lock_guard lock(mutex_);
    closing_ = true;
    changed_.notify_all();
  }

  std::optional<Frame> next() override {
    std::unique_lock lock(mutex_);
    changed_.wait(lock, [&] { return !ready_.empty() || ended_; });
    if (ready_.empty() && failure_) std::rethrow_exception(std::exchange(failure_, nullptr));
    if (ready_.empty() || stop_()) return std::nullopt;
    Frame frame = std::move(ready_.front());
    ready_.pop_front();
    changed_.notify_all();
    return frame;
  }

  double frames_per_second() const override { return decoder_.frames_per_second(); }
  std::int64_t frame_count() const override { return decoder_.frame_count(); }

 private:
  void decode() {
    constexpr std::size_t kAhead = 2;
    std::exception_ptr failure;
    try {
      while (std::optional<Frame> frame = decoder_.next()) {
        std::unique_lock lock(mutex_);
        if (decoder_.is_live()) ready_.clear();
        changed_.wait(lock, [&] { return ready_.size() < kAhead || closing_; });
        ready_.push_back(std::move(*frame));
        changed_.notify_all();
      }
    } catch (...) {
      failure = std::current_exception();
    }
    const std::lock_guard lock(mutex_);
    failure_ = failure;
    ended_ = true;
    changed_.notify_all();
  }

  std::function<bool()> stop_;
  std::atomic<bool> closing_ = false;
  Decoder decoder_;
  std::mutex mutex_;
  std::condition_variable changed_;
  std::deque<Frame> ready_;
  bool ended_ = false;
  std::exception_ptr failure_;
  std::jthread thread_;
};

}  // namespace

std::unique_ptr<VideoReader> open_video(const std::string& source, std::function<bool()> stop) {
  return std::make_unique<ThreadedReader>(source, std::move(stop));
}

}  // namespace darkling::media

#include "program/streams.hpp"

#include <atomic>
#include <condition_variable>
#include <cstdlib>
#include <deque>

#include "http/server.hpp"
#include "program/console.hpp"

namespace darkling::compat {
namespace {

class HttpStream final : public Stream {
 public:
  HttpStream(Kind kind, const http::Options& options)
      : kind_(kind), server_(options, {[this](const http::Request& request) { return start_stream(request); }}) {
    note(fmt::format("{} stream on {}", kind == Kind::objects ? "JSON" : "MJPEG", server_.url()));
  }

  /// The server then gives the clients that keep up the end of the stream.
  ~HttpStream() override {
    const std::lock_guard lock(mutex_);
    closing_ = true;
    changed_.notify_all();
  }

  void publish(std::string item) override {
    const std::size_t most = kind_ == Kind::objects ? 1000 : 1;
    const std::lock_guard lock(mutex_);
    recent_.push_back(std::move(item));
    if (recent_.size() > most) recent_.pop_front();
    ++published_;
    changed_.notify_all();
  }

  bool has_clients() const override { return client_token_.use_count() > 1; }

 private:
  /// The item with this number, or the oldest that is left, and moves the number on. Nothing at the end.
  std::optional<std::string> await(std::int64_t& number) {
    std::unique_lock lock(mutex_);
    changed_.wait(lock, [&] { return closing_ || number < published_; });
    if (number >= published_) return std::nullopt;
    number = std::max(number, published_ - std::ssize(recent_));
    return recent_[recent_.size() - (published_ - number++)];
  }

  http::Response start_stream(const http::Request& request) {
    if (request.method != "GET") http::refuse(405, "a stream takes GET");
    const bool is_json = kind_ == Kind::objects;
    auto more = [this, is_json, token = client_token_, number = std::max<std::int64_t>(published_ - 1, 0),
                 separator = "", has_ended = false]() mutable -> std::optional<std::string> {
      if (has_ended) return std::nullopt;
      const std::optional<std::string> item = await(number);
      has_ended = !item;
      if (has_ended) return is_json ? "\n]" : "--mjpegstream--\r\n";
      if (is_json) return std::exchange(separator, ", \n") + *item;
      return fmt::format("--mjpegstream\r\nContent-Type: image/jpeg\r\nContent-Length: {}\r\n\r\n{}\r\n", item->size(),
                         *item);
    };
    return {.body = is_json ? "[\n" : "",
            .type = is_json ? "application/json" : "multipart/x-mixed-replace; boundary=mjpegstream",
            .headers = {{"Cache-Control", "no-cache"}},
            .more = more};
  }

  Kind kind_;
  std::mutex mutex_;
  std::condition_variable changed_;
  std::deque<std::string> recent_;
  std::atomic<std::int64_t> published_ = 0;
  std::shared_ptr<int> client_token_ = std::make_shared<int>();  // Each client has a copy.
  bool closing_ = false;
  http::Server server_;
};

}  // namespace

std::unique_ptr<Stream> open_stream(const CommandLine& line, Stream::Kind kind) {
  constexpr int kMostClients = 32;
  const std::string flag = kind == Stream::Kind::objects ? "-json_port" : "-mjpeg_port";
  const int port = line.integer(flag, -1);
  if (port > 65535) throw UsageError(fmt::format("{} is {}, but ports end at 65535", flag, port));
  if (port < 0) return nullptr;
  const char* key = std::getenv("DARKLING_API_KEY");  // NOLINT(concurrency-mt-unsafe): nothing sets it.
  return std::make_unique<HttpStream>(
      kind, http::Options{.host = line.text("-listen", "127.0.0.1"),
                          .port = port,
                          .key = key != nullptr ? std::optional<std::string>(key) : std::nullopt,
                          .is_open = line.has("-open"),
                          .open_advice = "set DARKLING_API_KEY, or say with -open that this is meant",
                          .places = kMostClients});
}

}  // namespace darkling::compat

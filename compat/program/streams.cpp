#include "program/streams.hpp"

#include <httplib.h>

#include <deque>

#include "program/console.hpp"

namespace darkling::compat {
namespace {

class HttpStream final : public Stream {
 public:
  HttpStream(Kind kind, const std::string& address, int port) : kind_(kind) {
    constexpr int kMostClients = 32;
    server_.new_task_queue = [] { return new httplib::ThreadPool(kMostClients); };
    // The default would let two programs share a port unnoticed.
    server_.set_socket_options([](socket_t socket) {
      const int yes = 1;
      setsockopt(socket, SOL_SOCKET, SO_REUSEADDR, &yes, sizeof(yes));
    });
    server_.set_keep_alive_max_count(1);
    server_.set_keep_alive_timeout(2);
    server_.set_write_timeout(2);
    server_.Get(".*", [this](const httplib::Request& /*request*/, httplib::Response& response) {
      response.set_header("Cache-Control", "no-cache");
      response.set_content_provider(
          kind_ == Kind::objects ? "application/json" : "multipart/x-mixed-replace; boundary=mjpegstream",
          [this](std::size_t /*offset*/, httplib::DataSink& sink) { return serve(sink); });
    });
    const int bound = port == 0 ? server_.bind_to_any_port(address) : server_.bind_to_port(address, port) ? port : -1;
    if (bound < 0) throw Error(fmt::format("cannot listen on {} port {}; is it in use?", address, port));
    note(fmt::format("{} stream on http://{}:{}/", kind == Kind::objects ? "JSON" : "MJPEG", address, bound));
    listener_ = std::jthread([this] { server_.listen_after_bind(); });
    while (!server_.is_running()) std::this_thread::yield();
  }

  ~HttpStream() override {
    std::unique_lock lock(mutex_);
    closing_ = true;
    changed_.notify_all();
    // Clients that keep up get the end of the stream.
    changed_.wait_for(lock, std::chrono::seconds(1), [&] { return clients_ == 0; });
    abandoning_ = true;
    server_.stop();
  }

  void publish(std::string item) override {
    const std::size_t most = kind_ == Kind::objects ? 1000 : 1;
    const std::lock_guard lock(mutex_);
    recent_.push_back(std::make_shared<std::string>(std::move(item)));
    if (recent_.size() > most) recent_.pop_front();
    ++published_;
    changed_.notify_all();
  }

  bool has_clients() const override { return clients_ > 0; }

 private:
  /// The item with this number, or the oldest that is left, and moves the number on. Null at the end.
  std::shared_ptr<std::string> await(std::int64_t& number) {
    std::unique_lock lock(mutex_);
    changed_.wait(lock, [&] { return closing_ || number < published_; });
    if (number >= published_ || abandoning_) return nullptr;
    number = std::max(number, published_ - std::ssize(recent_));
    return recent_[recent_.size() - (published_ - number++)];
  }

  bool serve(httplib::DataSink& sink) {
    const auto send = [&](const std::string& bytes) { return sink.write(bytes.data(), bytes.size()); };
    std::int64_t number = std::max<std::int64_t>(published_ - 1, 0);
    ++clients_;
    bool listens = kind_ == Kind::pictures || send("[\n");
    for (const char* separator = ""; listens; separator = ", \n") {
      const auto item = await(number);
      if (!item) break;
      listens = send(kind_ == Kind::objects
                         ? separator + *item
                         : fmt::format("--mjpegstream\r\nContent-Type: image/jpeg\r\nContent-Length: {}\r\n\r\n{}\r\n",
                                       item->size(), *item));
    }
    listens = listens && send(kind_ == Kind::objects ? "\n]" : "--mjpegstream--\r\n");
    sink.done();
    const std::lock_guard lock(mutex_);
    --clients_;
    changed_.notify_all();
    return listens;
  }

  Kind kind_;
  std::mutex mutex_;
  std::condition_variable changed_;
  std::deque<std::shared_ptr<std::string>> recent_;
  std::atomic<std::int64_t> published_ = 0;
  std::atomic<int> clients_ = 0;
  bool closing_ = false;
  bool abandoning_ = false;
  httplib::Server server_;
  std::jthread listener_;
};

}  // namespace

std::unique_ptr<Stream> open_stream(const CommandLine& line, Stream::Kind kind) {
  const std::string flag = kind == Stream::Kind::objects ? "-json_port" : "-mjpeg_port";
  const int port = line.integer(flag, -1);
  if (port > 65535) throw UsageError(fmt::format("{} is {}, but ports end at 65535", flag, port));
  return port < 0 ? nullptr : std::make_unique<HttpStream>(kind, line.text("-listen", "127.0.0.1"), port);
}

}  // namespace darkling::compat

// The guards and the life of the server, on cpp-httplib.
#include "darkling/server.hpp"

#include <httplib.h>

#include "base/stopwatch.hpp"
#include "base/text.hpp"
#include "serve/routes.hpp"
#include "serve/telemetry.hpp"

namespace darkling {
namespace serve {
namespace {

constexpr int kSecondsForBody = 60;

/// Its time does not show how much of the key was right.
bool is_key(std::string_view given, std::string_view key) {
  std::size_t difference = given.size() ^ key.size();
  for (std::size_t i = 0; i < given.size(); ++i)
    difference |= static_cast<unsigned char>(given[i] ^ key[i % key.size()]);
  return difference == 0;
}

bool has_key(const httplib::Request& incoming, const Request& request, const std::string& key) {
  const auto field = request.fields.find("api_key");
  return is_key(incoming.get_header_value("Authorization"), "Bearer " + key) ||
         is_key(incoming.get_header_value("X-API-Key"), key) ||
         (field != request.fields.end() && is_key(field->second, key));
}

bool has_body(const httplib::Request& incoming) {
  return incoming.has_header("Transfer-Encoding") ||
         (incoming.has_header("Content-Length") && incoming.get_header_value("Content-Length") != "0");
}

[[noreturn]] void refuse_size(Index most) { refuse(413, "the body is over the limit of {}", describe_bytes(most)); }

void require_length(const httplib::Request& incoming, Index most) {
  if (!incoming.has_header("Content-Length")) return;
  const std::string length = incoming.get_header_value("Content-Length");
  if (length.empty() || length.find_first_not_of("0123456789") != std::string::npos)
    refuse(400, "Content-Length is {}; expected a count of bytes", excerpt(length));
  if (parse_integer(length).value_or(most + 1) > most) refuse_size(most);
}

/// Counts the bytes itself, since a chunked or compressed body does not say how long it is.
void read_body(const httplib::Request& incoming, const httplib::ContentReader& reader, Index most, Request& request) {
  constexpr Index kCostOfPart = 1000;  // In bytes, so that a form of countless empty fields meets the limit too.
  const Stopwatch reading;
  Index total = 0;
  std::string* place = &request.body;
  const auto take = [&](const char* bytes, std::size_t size) {
    total += static_cast<Index>(size);
    if (total <= most) place->append(bytes, size);
    return total <= most && reading.seconds() < kSecondsForBody;
  };
  bool has_picture = false;
  const auto begin_part = [&](const auto& part) {
    const bool is_picture = !has_picture && (part.name == "image" || !part.filename.empty());
    has_picture |= is_picture;
    place = is_picture ? &request.body : &(request.fields[part.name] = "");
    return (total += is_picture ? 0 : kCostOfPart + std::ssize(part.name)) <= most;
  };
  const bool is_form = incoming.is_multipart_form_data();
  if (is_form ? reader(begin_part, take) : reader(take)) return;
  if (total > most) refuse_size(most);
  if (reading.seconds() >= kSecondsForBody) refuse(408, "the body took over {} seconds", kSecondsForBody);
  refuse(400, "the body is cut short, or is not what its headers say");
}

void require_valid_options(const std::vector<ServedModel>& models, const ServeOptions& options) {
  constexpr int kLongestQueue = 1000;
  if (models.empty()) fail("there is no model to serve");
  for (const ServedModel& served : models) {
    if (served.name.empty() || served.name.find('/') != std::string::npos)
      fail("{} cannot name a model in an address; give a name without /", excerpt(served.name));
    if (std::ranges::count(models, served.name, &ServedModel::name) > 1)
      fail("two models are named {}; rename the folder or the cfg of one", excerpt(served.name));
  }
  if (options.api_key && options.api_key->empty())
    fail("the API key is empty; give one, or leave it out to serve without");
  if (options.host.empty() || options.port < 0 || options.port > 65535)
    fail("cannot listen at {}:{}; give a host, and a port from 0 to 65535", options.host, options.port);
  if (const float threshold = options.threshold.value_or(models.front().model.threshold());
      !(threshold >= 0 && threshold <= 1 && options.nms >= 0 && options.nms <= 1))
    fail("the threshold is {} and nms is {}, but both run from 0 to 1", threshold, options.nms);
  if (options.queue < 1 || options.queue > kLongestQueue || options.max_body_bytes < 1 || options.max_pixels < 1)
    fail("the limits on bodies and pixels must be above 0, and the queue from 1 to {}", kLongestQueue);
}

}  // namespace
}  // namespace serve

class Server::State {
 public:
  State(const std::vector<ServedModel>& models, ServeOptions options) : options_(std::move(options)) {
    serve::require_valid_options(models, options_);
    for (const ServedModel& served : models) services_.emplace_back(served, options_);
    add_handlers();
    listen();
  }

  ~State() {
    // Stopping cuts off the responses that are being written, so those come first.
    std::unique_lock lock(mutex_);
    closing_ = true;
    slot_freed_.wait(lock, [&] { return in_flight_ == 0; });
    lock.unlock();
    http_.stop();
  }

  int port() const { return options_.port; }

 private:
  void add_handlers() {
    http_.set_pre_routing_handler([this](const httplib::Request& incoming, httplib::Response& outgoing) {
      if (incoming.method == "POST" && serve::has_body(incoming)) return httplib::Server::HandlerResponse::Unhandled;
      respond(incoming, outgoing, nullptr);
      return httplib::Server::HandlerResponse::Handled;
    });
    http_.Post(R"([\s\S]*)", [this](const httplib::Request& incoming, httplib::Response& outgoing,
                                    const httplib::ContentReader& reader) { respond(incoming, outgoing, &reader); });
    // For what the library refuses by itself.
    http_.set_error_handler([](const httplib::Request& /*incoming*/, httplib::Response& outgoing) {
      if (!outgoing.has_header("Content-Type"))
        send(serve::error_response(outgoing.status, "the request is not valid HTTP, or a line of it is too long"),
             outgoing, true, nullptr);
    });
  }

  void listen() {
    // Each connection has a thread. The spare ones give quick refusals, and hold idle connections.
    constexpr int kSpareThreads = 128;
    constexpr int kRequestsPerConnection = 1000;
    constexpr int kIdleSeconds = 2;
    constexpr int kStalledSeconds = 10;
    http_.new_task_queue = [this] { return new httplib::ThreadPool(options_.queue + kSpareThreads); };
    http_.set_tcp_nodelay(true)
        .set_keep_alive_max_count(kRequestsPerConnection)
        .set_keep_alive_timeout(kIdleSeconds)
        .set_read_timeout(kStalledSeconds)
        .set_write_timeout(kStalledSeconds);
    // The library's own options would let a second server share the port unnoticed.
    http_.set_socket_options([this](socket_t socket) {
      const int yes = 1;
      setsockopt(socket_ = socket, SOL_SOCKET, SO_REUSEADDR, &yes, sizeof yes);
    });
    errno = 0;
    const int port = options_.port == 0                                 ? http_.bind_to_any_port(options_.host)
                     : http_.bind_to_port(options_.host, options_.port) ? options_.port
                                                                        : -1;
    if (port < 0)
      fail("cannot listen at {}:{}: {}", options_.host, options_.port,
           errno != 0 ? std::generic_category().message(errno) : "no such host");
    options_.port = port;
    // And its backlog of 5 makes a crowd of clients wait for a second.
    ::listen(socket_, SOMAXCONN);
    listener_ = std::jthread([this] { http_.listen_after_bind(); });
    while (!http_.is_running()) std::this_thread::yield();
  }

  /// A place in the queue, until the response has been written.
  serve::Permit take_slot() {
    const std::lock_guard lock(mutex_);
    if (in_flight_ >= options_.queue)
      serve::refuse(503, "the queue is full, with {} requests; try again shortly", in_flight_.load());
    if (closing_) serve::refuse(503, "the server is stopping");
    ++in_flight_;
    return {nullptr, [this](void*) {
              const std::lock_guard returning(mutex_);
              --in_flight_;
              slot_freed_.notify_all();
            }};
  }

  void require_key(const httplib::Request& incoming, const serve::Request& request) const {
    if (options_.api_key && !serve::has_key(incoming, request, *options_.api_key))
      serve::refuse(401, "the API key is missing or wrong; give it as api_key, in X-API-Key, or as a Bearer token");
  }

  void respond(const httplib::Request& incoming, httplib::Response& outgoing, const httplib::ContentReader* reader) {
    const Stopwatch stopwatch;
    const std::function<std::string()> report = [this] { return telemetry_.text(services_, in_flight_); };
    const serve::Route route = serve::find_route(incoming.method, incoming.path, services_, report);
    serve::Request request = {{incoming.params.begin(), incoming.params.end()}};
    if (incoming.has_header(serve::kJsonLengthHeader))
      request.json_length = incoming.get_header_value(serve::kJsonLengthHeader);
    bool has_unread_body = serve::has_body(incoming);
    serve::Permit slot;
    serve::Response response;
    try {
      if (closing_) serve::refuse(503, "the server is stopping");
      // DeepStack's clients send the key in their form.
      if (!route.is_public && !incoming.is_multipart_form_data()) require_key(incoming, request);
      if (reader != nullptr) {
        serve::require_length(incoming, options_.max_body_bytes);
        slot = take_slot();
        serve::read_body(incoming, *reader, options_.max_body_bytes, request);
        has_unread_body = false;
      }
      if (!route.is_public) require_key(incoming, request);
      response = route.handle(request);
    } catch (const serve::HttpError& error) {
      response = serve::error_response(error.status, error.what());
    } catch (const std::exception& error) {
      response = serve::error_response(500, error.what());
    }
    telemetry_.record(route.pattern, response.status, stopwatch.seconds());
    send(std::move(response), outgoing, has_unread_body || closing_, std::move(slot));
  }

  /// A connection must be closed if its body is unread, or that would be taken for the next request.
  static void send(serve::Response response, httplib::Response& outgoing, bool closes, serve::Permit slot) {
    outgoing.status = response.status;
    outgoing.set_header("X-Content-Type-Options", "nosniff");
    if (response.status == 401) outgoing.set_header("WWW-Authenticate", "Bearer");
    if (response.status == 503) outgoing.set_header("Retry-After", "1");
    if (closes) outgoing.set_header("Connection", "close");
    for (const auto& [name, value] : response.headers) outgoing.set_header(name, value);
    // A provider is spared the library's slow compression, and can end the connection.
    const std::size_t size = response.body.size();
    outgoing.set_content_provider(size, response.type,
                                  [body = std::move(response.body), closes, slot = std::move(slot)](
                                      std::size_t start, std::size_t length, httplib::DataSink& sink) {
                                    return start + length <= body.size() && sink.write(&body[start], length) && !closes;
                                  });
  }

  ServeOptions options_;
  std::list<serve::Service> services_;
  serve::Telemetry telemetry_;
  std::mutex mutex_;
  std::condition_variable slot_freed_;
  std::atomic<int> in_flight_ = 0;
  std::atomic<bool> closing_ = false;
  httplib::Server http_;
  socket_t socket_ = -1;
  std::jthread listener_;
};

Server::Server(const std::vector<ServedModel>& models, const ServeOptions& options)
    : state_(std::make_unique<State>(models, options)) {}
Server::~Server() = default;
int Server::port() const { return state_->port(); }

}  // namespace darkling

#include "http/connection.hpp"

#include <boost/asio/post.hpp>
#include <boost/asio/write.hpp>

#include "base/text.hpp"
#include "http/access.hpp"

namespace darkling::http {
namespace {

constexpr std::size_t kLongestHead = 16'384;
constexpr std::size_t kPieceOfBody = 65'536;
// DeepStack's clients send the key in their form, and some after the picture. So much is read of all such forms
// together.
constexpr Index kMostBytesOnTrust = 16'000'000;

constexpr std::chrono::seconds kTimeForHead(10);
constexpr std::chrono::seconds kMostTimeForBody(60);
constexpr std::size_t kSlowestBytesPerSecond = 16'000;
constexpr std::chrono::seconds kTimeToFinish(3);  // For a client that is refused, or whose server is stopping.

std::string_view view_of(beast::string_view text) { return {text.data(), text.size()}; }

[[noreturn]] void refuse_key() {
  refuse(401,
         "the API key is missing or wrong; give it in X-API-Key, as a Bearer token, or as api_key before the picture");
}

[[noreturn]] void refuse_size(Index most) { refuse(413, "the body is over the limit of {}", describe_bytes(most)); }

Response guarded(const auto& work) {
  try {
    return work();
  } catch (const Refusal& refusal) {
    return error_response(refusal.status, refusal.what());
  } catch (const std::exception& error) {
    return error_response(500, error.what());
  }
}

std::string head_of(const Response& response, bool keeps_alive) {
  std::string head =
      fmt::format("HTTP/1.1 {} {}\r\nContent-Type: {}\r\nX-Content-Type-Options: nosniff\r\nConnection: {}\r\n",
                  response.status, view_of(beast::http::obsolete_reason(beast::http::int_to_status(response.status))),
                  response.type, keeps_alive ? "keep-alive" : "close");
  if (!response.more) head += fmt::format("Content-Length: {}\r\n", response.body.size());
  for (const auto& [name, value] : response.headers) head += fmt::format("{}: {}\r\n", name, value);
  return head + "\r\n";
}

}  // namespace

Connection::Connection(Listener& listener, asio::ip::tcp::socket socket)
    : listener_(listener), socket_(std::move(socket)), timer_(listener.io) {}

void Connection::start() {
  ErrorCode ignored;
  socket_.set_option(asio::ip::tcp::no_delay(true), ignored);
  next_request();
  listener_.connections.insert(this);
}

void Connection::close() {
  ErrorCode ignored;
  socket_.close(ignored);
  timer_.cancel();
  listener_.connections.erase(this);
  end_exchange();
}

void Connection::end_exchange() {
  if (std::exchange(exchange_->has_place, false)) --listener_.places_taken;
  listener_.bytes_on_trust -= std::exchange(exchange_->bytes_on_trust, 0);
  exchange_->is_admitted = false;
  listener_.stop_if_done();
}

// Reading.

void Connection::next_request() {
  exchange_.emplace();
  exchange_->parser.header_limit(kLongestHead);
  exchange_->parser.body_limit(std::numeric_limits<std::uint64_t>::max());
  set_deadline(exchange_->start + kTimeForHead);
  // Posted, or a client that sends requests without a pause could keep this thread to itself.
  asio::post(listener_.io, [self = shared_from_this()] { self->parse(); });
}

void Connection::read() {
  is_reading_ = true;
  const auto room = input_.prepare(exchange_->is_admitted ? kPieceOfBody : kLongestHead / 2);
  socket_.async_read_some(room, [this, self = shared_from_this()](ErrorCode error, std::size_t count) {
    is_reading_ = false;
    if (is_late_ && (exchange_->parser.got_some() || input_.size() > 0))
      return respond(error_response(408, "the request came too slowly"));
    if (error || is_late_) return close();
    if (!exchange_->parser.got_some() && input_.size() == 0) {
      exchange_->start = Clock::now();
      set_deadline(exchange_->start + kTimeForHead);
    }
    input_.commit(count);
    parse();
  });
}

void Connection::parse() {
  if (!socket_.is_open()) return;
  Exchange& exchange = *exchange_;
  const bool had_head = exchange.has_head;
  try {
    while (!exchange.parser.is_done() && feed_parser()) exchange.has_head ? take_body() : take_head();
    if (exchange.parser.is_done()) return answer();
  } catch (const Refusal& refusal) {
    return respond(error_response(refusal.status, refusal.what()));
  }
  if (exchange.has_head) set_deadline(deadline_for(exchange.start, exchange.request.body.size()));
  if (!had_head && exchange.has_head && lower_case(exchange.request.header("expect")) == "100-continue")
    return write("HTTP/1.1 100 Continue\r\n\r\n", &Connection::parse);
  read();
}

bool Connection::feed_parser() {
  if (input_.size() == 0) return false;
  ErrorCode error;
  input_.consume(exchange_->parser.put(input_.data(), error));
  const bool needs_more = error == beast::http::error::need_more;
  // The lines between the chunks of a body have the same limit.
  if (error == beast::http::error::header_limit || (needs_more && input_.size() > kLongestHead))
    refuse(431, "the request's address and headers are over the limit of 16 kB");
  if (error && !needs_more) refuse(400, "the request is not valid HTTP: {}", error.message());
  return !needs_more;
}

void Connection::take_head() {
  Exchange& exchange = *exchange_;
  if (!exchange.parser.is_header_done()) return;
  const auto& head = exchange.parser.get();
  Request& request = exchange.request;
  exchange.has_head = true;
  keeps_alive_ = head.keep_alive();
  request.method = view_of(head.method_string());
  for (const auto& field : head)
    request.headers.emplace(lower_case(view_of(field.name_string())), view_of(field.value()));
  read_target(view_of(head.target()), request);

  const Options& options = listener_.options;
  const bool has_body = !exchange.parser.is_done();
  const bool is_public = !has_body && listener_.handlers.is_public && listener_.handlers.is_public(request);
  if (listener_.is_stopping) refuse(503, "the server is stopping");
  if (!options.key) require_own_site(request, options.host, listener_.is_loopback);
  if (has_body) exchange.form = FormReader::of(request);
  const bool is_known = is_public || !options.key || shows_key(request, *options.key);
  if (!is_known && !exchange.form) refuse_key();
  if (exchange.parser.content_length().value_or(0) > static_cast<std::uint64_t>(options.max_body_bytes))
    refuse_size(options.max_body_bytes);
  if (const std::string_view coding = request.header("content-encoding"); !coding.empty() && coding != "identity")
    refuse(415, "the body is compressed with {}; send it as it is", excerpt(coding));
  if (is_known) admit();
}

void Connection::take_body() {
  Exchange& exchange = *exchange_;
  Request& request = exchange.request;
  const Options& options = listener_.options;
  beast::flat_buffer& piece = exchange.parser.get().body();
  const auto size = static_cast<Index>(piece.size());
  if (std::ssize(request.body) + size > options.max_body_bytes) refuse_size(options.max_body_bytes);
  request.body.append(static_cast<const char*>(piece.data().data()), piece.size());
  piece.clear();
  if (exchange.form) exchange.form->advance(request);
  if (exchange.is_admitted) return;
  if (shows_key(request, options.key.value())) return admit();
  // The start of a form is free, so that one with its key first never depends on others.
  const Index charged = request.body.size() > kLongestHead ? size : 0;
  exchange.bytes_on_trust += charged;
  listener_.bytes_on_trust += charged;
  if (request.form.contains("api_key")) refuse_key();
  if (charged > 0 && listener_.bytes_on_trust > kMostBytesOnTrust)
    refuse(401,
           "the form is too long to be searched for its key; put api_key before the picture, or give it in X-API-Key");
}

void Connection::admit() {
  Exchange& exchange = *exchange_;
  if (listener_.is_stopping) refuse(503, "the server is stopping");
  if (!exchange.parser.is_done() || exchange.form) take_place();
  listener_.bytes_on_trust -= std::exchange(exchange.bytes_on_trust, 0);
  exchange.request.body.reserve(exchange.parser.content_length().value_or(0));
  exchange.is_admitted = true;
}

void Connection::take_place() {
  if (listener_.places_taken >= listener_.options.places)
    refuse(503, "the queue is full, with {} requests; try again shortly", listener_.options.places);
  ++listener_.places_taken;
  exchange_->has_place = true;
}

void Connection::answer() {
  if (!exchange_->is_admitted) refuse_key();
  exchange_->request.places_taken = listener_.places_taken;
  const auto work = [this] {
    if (exchange_->form) exchange_->form->finish(exchange_->request);
    return listener_.handlers.answer(exchange_->request);
  };
  if (listener_.handlers.is_public && listener_.handlers.is_public(exchange_->request)) return respond(guarded(work));
  timer_.expires_at(Clock::time_point::max());
  asio::post(listener_.workers, [this, self = shared_from_this(), work]() mutable {
    asio::post(listener_.io, [self = std::move(self), response = guarded(work)]() mutable {
      self->latest_ = Clock::time_point::max();  // The client is not to blame for the time that its answer took.
      self->respond(std::move(response));
    });
  });
}

// Writing.

void Connection::respond(Response response) {
  Exchange& exchange = *exchange_;
  if (response.more && !exchange.has_place) {
    response = guarded([&] {
      take_place();
      return std::move(response);
    });
  }
  if (exchange.has_head && listener_.handlers.on_answer)
    listener_.handlers.on_answer(exchange.request, response.status,
                                 std::chrono::duration<double>(Clock::now() - exchange.start).count());
  // The rest of an unread body would be taken for the next request.
  keeps_alive_ = keeps_alive_ && exchange.parser.is_done() && !response.more && !listener_.is_stopping;
  std::string bytes = head_of(response, keeps_alive_);
  if (exchange.request.method != "HEAD") {
    bytes += response.body;
    exchange.more = std::move(response.more);
  }
  std::string().swap(exchange.request.body);
  write(std::move(bytes), &Connection::after_response);
}

void Connection::write(std::string bytes, Step then) {
  output_ = std::move(bytes);
  set_deadline(deadline_for(Clock::now(), output_.size()));
  asio::async_write(socket_, asio::buffer(output_), [self = shared_from_this(), then](ErrorCode error, std::size_t) {
    std::string().swap(self->output_);
    error ? self->close() : std::invoke(then, *self);
  });
}

void Connection::after_response() {
  if (exchange_->more) return stream_more();
  end_exchange();
  if (keeps_alive_) return next_request();
  ErrorCode ignored;
  socket_.shutdown(asio::socket_base::shutdown_send, ignored);
  set_deadline(Clock::now() + kTimeToFinish);
  drain();
}

void Connection::stream_more() {
  timer_.expires_at(Clock::time_point::max());
  asio::post(listener_.workers, [this, self = shared_from_this()]() mutable {
    asio::post(listener_.io, [self = std::move(self), piece = exchange_->more()]() mutable {
      if (!piece) self->exchange_->more = {};
      self->write(std::move(piece).value_or(""), &Connection::after_response);
    });
  });
}

// A socket that is closed with unread bytes is reset, and its client may then never see the answer.
void Connection::drain() {
  input_.clear();
  socket_.async_read_some(input_.prepare(kLongestHead), [self = shared_from_this()](ErrorCode error, std::size_t) {
    error ? self->close() : self->drain();
  });
}

// Deadlines.

Clock::time_point Connection::deadline_for(Clock::time_point start, std::size_t bytes) {
  return start + std::min(kTimeForHead + std::chrono::seconds(bytes / kSlowestBytesPerSecond), kMostTimeForBody);
}

void Connection::set_deadline(Clock::time_point deadline) {
  if (listener_.is_stopping) latest_ = std::min(latest_, Clock::now() + kTimeToFinish);
  timer_.expires_at(std::min(deadline, latest_));
  timer_.async_wait([self = shared_from_this()](ErrorCode error) {
    // It may have been set again after it ran out.
    if (!error && self->timer_.expiry() <= Clock::now()) self->on_deadline();
  });
}

void Connection::hurry() {
  if (timer_.expiry() != Clock::time_point::max()) set_deadline(timer_.expiry());
}

void Connection::on_deadline() {
  if (!is_reading_) return close();
  is_late_ = true;
  ErrorCode ignored;
  socket_.cancel(ignored);
}

}  // namespace darkling::http

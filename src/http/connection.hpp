// One client's requests, in turn: read the head, admit it, read the body, answer on a worker, and write.
#pragma once

#include "http/listener.hpp"
// clang-format off
#include <boost/beast/core/flat_buffer.hpp>
#include <boost/beast/http/basic_dynamic_body.hpp>
#include <boost/beast/http/parser.hpp>
// clang-format on

#include "http/forms.hpp"

namespace darkling::http {

namespace beast = boost::beast;

/// It lives as long as a read, a write, a timer or a worker has it.
class Connection : public std::enable_shared_from_this<Connection> {
 public:
  Connection(Listener& listener, asio::ip::tcp::socket socket);

  void start();
  void close();
  /// Brings the deadline forward, since the server is stopping.
  void hurry();

  /// Whether it has a request that has been admitted, and whose answer is not yet written.
  bool is_in_hand() const { return exchange_->is_admitted; }
  Clock::time_point waiting_since() const { return exchange_->start; }

 private:
  using Step = void (Connection::*)();

  struct Exchange {
    Exchange() : start(Clock::now()) {}

    beast::http::request_parser<beast::http::basic_dynamic_body<beast::flat_buffer>> parser;
    Clock::time_point start;
    Request request;
    std::optional<FormReader> form;
    bool has_head = false;
    bool is_admitted = false;
    bool has_place = false;
    Index bytes_on_trust = 0;
    std::function<std::optional<std::string>()> more;  // Of a stream.
  };

  void next_request();
  void read();
  void parse();
  /// Returns false if the parser needs more bytes.
  bool feed_parser();
  void take_head();
  void take_body();
  void admit();
  void take_place();
  void answer();

  void respond(Response response);
  void write(std::string bytes, Step then);
  void after_response();
  void stream_more();
  void drain();
  void end_exchange();

  /// By when so many bytes must have moved, if they began at `start`.
  static Clock::time_point deadline_for(Clock::time_point start, std::size_t bytes);
  void set_deadline(Clock::time_point deadline);
  void on_deadline();

  Listener& listener_;
  asio::ip::tcp::socket socket_;
  asio::steady_timer timer_;
  beast::flat_buffer input_;
  std::string output_;
  std::optional<Exchange> exchange_;
  bool is_reading_ = false;
  bool is_late_ = false;
  bool keeps_alive_ = true;
  Clock::time_point latest_ = Clock::time_point::max();  // For any deadline.
};

}  // namespace darkling::http

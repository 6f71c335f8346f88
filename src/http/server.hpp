// An HTTP server in which every part of a request has a size limit and a deadline.
#pragma once

#include <memory>

#include "base/numbers.hpp"
#include "http/message.hpp"

namespace darkling::http {

struct Options {
  std::string host = "127.0.0.1";
  int port = 0;                         // 0 takes any that is free.
  std::optional<std::string> key = {};  // Without one, only the server's own Host and Origin are answered.
  bool is_open = false;                 // It may listen beyond the loopback without a key.
  std::string open_advice = {};         // How the user says that, or gives a key.
  Index max_body_bytes = 0;
  int places = 1;  // The most uploads and streams that are in hand at once.
};

struct Handlers {
  /// Is called on many threads at once. It may throw a Refusal.
  std::function<Response(const Request&)> answer;
  /// Whether a request without a body needs no key. It is answered before all others, so that must be quick.
  std::function<bool(const Request&)> is_public = {};
  /// Is told the status and the seconds of each request whose head could be read.
  std::function<void(const Request&, int, double)> on_answer = {};
};

class Listener;

/// Serves for as long as it lives. One thread does all reading and writing, so a slow client holds no other.
class Server {
 public:
  Server(const Options& options, Handlers handlers);
  /// Refuses new requests, and finishes those in hand.
  ~Server();

  int port() const;
  /// Such as http://127.0.0.1:8000/.
  std::string url() const;

 private:
  std::unique_ptr<Listener> listener_;
};

}  // namespace darkling::http

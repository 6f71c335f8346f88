// The listening socket, and what its connections share.
#pragma once

#include <utility>  // Boost 1.74 forgets it.
// clang-format off
#include <boost/asio/io_context.hpp>
#include <boost/asio/ip/tcp.hpp>
#include <boost/asio/steady_timer.hpp>
#include <boost/asio/thread_pool.hpp>
// clang-format on
#include <set>
#include <thread>

#include "http/server.hpp"

namespace darkling::http {

namespace asio = boost::asio;
using Clock = std::chrono::steady_clock;
using ErrorCode = boost::system::error_code;

class Connection;

/// What changes is used only on the thread of `io`.
class Listener {
 public:
  Listener(Options settings, Handlers calls);
  ~Listener();

  /// Is called when a connection has become idle, or has gone.
  void stop_if_done();

  const Options options;
  const Handlers handlers;
  int port = 0;
  bool is_loopback = true;
  bool is_stopping = false;
  int places_taken = 0;
  Index bytes_on_trust = 0;           // Of forms whose key is yet to come.
  std::set<Connection*> connections;  // Those that are open.
  asio::io_context io{1};
  asio::thread_pool workers;

 private:
  void listen();
  void accept();
  /// Closes the connection that has gone longest without a sound request, if more than so many are like it.
  void evict_beyond(Index most);

  asio::ip::tcp::acceptor acceptor_{io};
  asio::steady_timer pause_{io};
  std::thread thread_;
};

}  // namespace darkling::http

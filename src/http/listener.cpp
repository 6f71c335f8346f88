#include "http/listener.hpp"

#include <boost/asio/post.hpp>

#include "platform/system.hpp"

#include "http/connection.hpp"

namespace darkling::http {
namespace {

constexpr int kSpareWorkers = 4;  // For requests that take no place.

const Options& checked(const Options& options) {
  if (options.key && options.key->empty()) fail("the API key is empty; give one, or leave it out to serve without");
  if (options.host.empty() || options.port < 0 || options.port > std::numeric_limits<std::uint16_t>::max())
    fail("cannot listen at {}:{}; give a host, and a port from 0 to 65535", options.host, options.port);
  return options;
}

}  // namespace

Listener::Listener(Options settings, Handlers calls)
    : options(std::move(settings)), handlers(std::move(calls)), workers(options.places + kSpareWorkers) {
  listen();
  accept();
  thread_ = std::thread([this] {
    while (!io.stopped()) {
      try {
        io.run();
      } catch (const std::bad_alloc&) {
        continue;  // The connection that it came from ends at its deadline.
      }
    }
  });
}

Listener::~Listener() {
  asio::post(io, [this] {
    is_stopping = true;
    for (Connection* connection : connections) connection->hurry();
    stop_if_done();
  });
  thread_.join();
  workers.join();
}

void Listener::listen() try {
  using asio::ip::tcp;
  const auto found = tcp::resolver(io).resolve(options.host, std::to_string(options.port), tcp::resolver::passive);
  // Of a name with both kinds of address, IPv4 is the one that every client tries.
  const tcp::endpoint endpoint = std::min_element(found.begin(), found.end(), [](const auto& a, const auto& b) {
                                   return a.endpoint().address().is_v4() && !b.endpoint().address().is_v4();
                                 })->endpoint();
  is_loopback = endpoint.address().is_loopback();
  if (!is_loopback && !options.key && !options.is_open)
    fail("at {}, anyone who can reach this machine could use the server; {}", options.host, options.open_advice);
  acceptor_ = tcp::acceptor(io, endpoint, should_reuse_addresses());
  port = acceptor_.local_endpoint().port();
} catch (const boost::system::system_error& error) {
  fail("cannot listen at {}:{}: {}", options.host, options.port,
       error.code() == asio::error::address_in_use ? "the port is in use; give another" : error.code().message());
}

void Listener::accept() {
  constexpr Index kMostStrangers = 512;  // Half of the files that a process may usually open.
  constexpr std::chrono::milliseconds kPause(10);
  acceptor_.async_accept([this, kPause](ErrorCode error, asio::ip::tcp::socket socket) {
    if (error) {
      if (error == asio::error::no_descriptors) evict_beyond(0);
      pause_.expires_after(kPause);
      return pause_.async_wait([this](ErrorCode /*error*/) { accept(); });
    }
    accept();
    if (std::ssize(connections) >= kMostStrangers) evict_beyond(kMostStrangers - 1);
    std::make_shared<Connection>(*this, std::move(socket))->start();
  });
}

void Listener::evict_beyond(Index most) {
  std::vector<Connection*> strangers;
  std::ranges::remove_copy_if(connections, std::back_inserter(strangers), &Connection::is_in_hand);
  if (std::ssize(strangers) > most) std::ranges::min(strangers, {}, &Connection::waiting_since)->close();
}

void Listener::stop_if_done() {
  if (is_stopping && std::ranges::none_of(connections, &Connection::is_in_hand)) io.stop();
}

Server::Server(const Options& options, Handlers handlers)
    : listener_(std::make_unique<Listener>(checked(options), std::move(handlers))) {}
Server::~Server() = default;

int Server::port() const { return listener_->port; }

std::string Server::url() const {
  const std::string& host = listener_->options.host;
  return fmt::format("http://{}:{}/", host.find(':') != std::string::npos ? "[" + host + "]" : host, port());
}

}  // namespace darkling::http

#include "support/http_client.hpp"

#include <boost/asio/ip/tcp.hpp>
#include <boost/asio/read.hpp>
#include <boost/asio/write.hpp>

namespace darkling::test {

struct Client::Link {
  boost::asio::io_context io;
  boost::asio::ip::tcp::socket socket{io};
  boost::system::error_code error;
};

Client::Client(int port) : link_(std::make_shared<Link>()) {
  link_->socket.connect({boost::asio::ip::address_v4::loopback(), static_cast<std::uint16_t>(port)}, link_->error);
  if (link_->error) fail("no server");
}

const Client& Client::send(std::string_view bytes) const {
  boost::asio::write(link_->socket, boost::asio::buffer(bytes), link_->error);
  return *this;
}

Reply Client::reply() const {
  std::string text;
  boost::asio::read(link_->socket, boost::asio::dynamic_buffer(text), link_->error);
  if (text.empty()) return {};
  return {std::stoi(text.substr(text.find(' '), 4)), text.substr(text.find("\r\n\r\n") + 4)};
}

}  // namespace darkling::test

// A client that sends any bytes to a server on the loopback.
#pragma once

#include <arpa/inet.h>
#include <sys/socket.h>

#include <nlohmann/json.hpp>

#include "base/error.hpp"
#include "platform/files.hpp"

namespace darkling::test {

struct Reply {
  int status = 0;
  std::string body;

  nlohmann::json json() const { return nlohmann::json::parse(body); }
};

class Client {
 public:
  explicit Client(int port) : socket_(socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0)) {
    const sockaddr_in address = {AF_INET, htons(port), {htonl(INADDR_LOOPBACK)}, {}};
    if (connect(socket_.get(), reinterpret_cast<const sockaddr*>(&address), sizeof address) != 0) fail("no server");
  }

  const Client& send(std::string_view bytes) const {
    for (ssize_t sent = 0;
         !bytes.empty() && (sent = ::send(socket_.get(), bytes.data(), bytes.size(), MSG_NOSIGNAL)) > 0;)
      bytes.remove_prefix(sent);
    return *this;
  }

  /// Until the server closes the connection.
  Reply reply() const {
    std::string text;
    std::array<char, 4096> piece{};
    for (ssize_t count = 0; (count = recv(socket_.get(), piece.data(), piece.size(), 0)) > 0;)
      text.append(piece.data(), count);
    if (text.empty()) return {};
    return {std::stoi(text.substr(text.find(' '), 4)), text.substr(text.find("\r\n\r\n") + 4)};
  }

 private:
  Descriptor socket_;
};

/// With a body, it is a POST. Each of the headers ends its line.
inline Reply ask_at(int port, const std::string& path, const std::string& body = "", const std::string& headers = "") {
  return Client(port)
      .send(fmt::format("{} {} HTTP/1.1\r\nConnection: close\r\nContent-Length: {}\r\n{}\r\n{}",
                        body.empty() ? "GET" : "POST", path, body.size(), headers, body))
      .reply();
}

}  // namespace darkling::test

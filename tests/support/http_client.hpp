// A client that sends any bytes to a server on the loopback.
#pragma once

#include <memory>
#include <nlohmann/json.hpp>

#include "base/error.hpp"

namespace darkling::test {

struct Reply {
  int status = 0;
  std::string body;

  nlohmann::json json() const { return nlohmann::json::parse(body); }
};

class Client {
 public:
  explicit Client(int port);

  const Client& send(std::string_view bytes) const;
  /// Until the server closes the connection.
  Reply reply() const;

 private:
  struct Link;
  std::shared_ptr<Link> link_;
};

/// With a body, it is a POST. Each of the headers ends its line.
inline Reply ask_at(int port, const std::string& path, const std::string& body = "", const std::string& headers = "") {
  return Client(port)
      .send(fmt::format("{} {} HTTP/1.1\r\nConnection: close\r\nContent-Length: {}\r\n{}\r\n{}",
                        body.empty() ? "GET" : "POST", path, body.size(), headers, body))
      .reply();
}

}  // namespace darkling::test

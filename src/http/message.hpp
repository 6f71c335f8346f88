// A request and its response, apart from any HTTP library.
#pragma once

#include <functional>
#include <map>
#include <optional>
#include <string>

#include "base/error.hpp"

namespace darkling::http {

using Fields = std::map<std::string, std::string, std::less<>>;

struct Request {
  std::string method;
  std::string path;     // Decoded, and without the query.
  Fields headers = {};  // By their names in lower case.
  Fields query = {};
  Fields form = {};       // Without its file.
  std::string body = {};  // Of a form, its first file or else its field "image".
  int places_taken = 0;   // In the server, when it had been read.

  /// Empty if it is absent.
  std::string_view header(std::string_view name) const;
  /// From the form, or else from the query.
  std::optional<std::string_view> field(std::string_view name) const;
};

struct Response {
  std::string body;
  std::string type = "application/json";
  int status = 200;
  Fields headers = {};
  /// For a stream: waits for the next piece of the body, and gives nothing at its end.
  std::function<std::optional<std::string>()> more = {};
};

/// Becomes a response with this status.
class Refusal : public Error {
 public:
  Refusal(int code, const std::string& reason) : Error(reason), status(code) {}

  int status;
};

template <class... Args>
[[noreturn]] void refuse(int status, fmt::format_string<Args...> format, Args&&... args) {
  throw Refusal(status, fmt::format(format, std::forward<Args>(args)...));
}

/// In a form that suits the clients of both DeepStack and the Open Inference Protocol.
Response error_response(int status, const std::string& reason);

/// In one piece, since a browser would ask for separate files without the key. It can reach only its own server.
Response page_response(std::string_view html, std::string_view style, std::string_view script);

}  // namespace darkling::http

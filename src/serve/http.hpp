// A request and its response, apart from any HTTP library.
#pragma once

#include <map>
#include <nlohmann/json.hpp>
#include <optional>
#include <string>
#include "base/error.hpp"

namespace darkling::serve {

using Json = nlohmann::ordered_json;

inline constexpr const char* kJsonLengthHeader = "Inference-Header-Content-Length";

/// Becomes a response with this status.
class HttpError : public Error {
 public:
  HttpError(int code, const std::string& reason) : Error(reason), status(code) {}

  int status;
};

template <class... Args>
[[noreturn]] void refuse(int status, fmt::format_string<Args...> format, Args&&... args) {
  throw HttpError(status, fmt::format(format, std::forward<Args>(args)...));
}

struct Request {
  std::map<std::string, std::string> fields;  // From the query, and from a form.
  std::string body;                           // Of a form, its first file or else its field "image".
  std::optional<std::string> json_length;     // Of the body's start, if binary tensors follow.
};

struct Response {
  std::string body;
  std::string type = "application/json";
  int status = 200;
  std::map<std::string, std::string> headers = {};
};

inline std::string text_of(const Json& json) { return json.dump(-1, ' ', true, Json::error_handler_t::replace); }
/// In a form that suits the clients of both DeepStack and the Open Inference Protocol.
inline Response error_response(int status, const std::string& reason) {
  return {.body = text_of({{"success", false}, {"error", reason}}), .status = status};
}

}  // namespace darkling::serve

#include "http/message.hpp"

#include "http/json.hpp"

namespace darkling::http {

std::string_view Request::header(std::string_view name) const {
  const auto found = headers.find(name);
  return found != headers.end() ? found->second : std::string_view();
}

std::optional<std::string_view> Request::field(std::string_view name) const {
  for (const Fields* fields : {&form, &query}) {
    if (const auto found = fields->find(name); found != fields->end()) return found->second;
  }
  return std::nullopt;
}

Response error_response(int status, const std::string& reason) {
  Response response = {.body = text_of({{"success", false}, {"error", reason}}), .status = status};
  if (status == 401) response.headers["WWW-Authenticate"] = "Bearer";
  if (status == 503) response.headers["Retry-After"] = "1";
  return response;
}

Response page_response(std::string_view html, std::string_view style, std::string_view script) {
  constexpr const char* kPolicy =
      "default-src 'none'; script-src 'unsafe-inline'; style-src 'unsafe-inline'; connect-src 'self'; "
      "img-src 'self' data:; frame-ancestors 'none'";
  return {fmt::format("{}<style>{}</style><script type=\"module\">{}</script>", html, style, script),
          "text/html; charset=utf-8",
          200,
          {{"Content-Security-Policy", kPolicy}, {"Referrer-Policy", "same-origin"}}};
}

}  // namespace darkling::http

#include "http/access.hpp"

#include <array>

#include "base/text.hpp"

namespace darkling::http {
namespace {

/// Its time does not show how much of the key was right.
bool is_key(std::string_view given, std::string_view key) {
  std::size_t difference = given.size() ^ key.size();
  for (std::size_t i = 0; i < given.size(); ++i)
    difference |= static_cast<unsigned char>(given[i] ^ key[i % key.size()]);
  return difference == 0;
}

bool is_address(std::string_view name) {
  return name.starts_with('[') || name.find_first_not_of("0123456789.") == std::string_view::npos;
}

/// Nobody can register such a name.
bool is_private_name(std::string_view name) {
  constexpr std::array kEndings = {".local", ".internal", ".home.arpa", ".lan"};
  return name.find('.') == std::string_view::npos ||
         std::ranges::any_of(kEndings, [&](const char* ending) { return name.ends_with(ending); });
}

}  // namespace

bool shows_key(const Request& request, std::string_view key) {
  constexpr std::string_view kScheme = "bearer ";
  const std::string_view authorization = request.header("authorization");
  // An address is often typed with a key's plus signs as they are, which stand for spaces there.
  std::string as_typed(key);
  std::ranges::replace(as_typed, '+', ' ');
  const auto is_in = [&](const Fields& fields) {
    return fields.contains("api_key") && (is_key(fields.at("api_key"), key) || is_key(fields.at("api_key"), as_typed));
  };
  return (lower_case(authorization).starts_with(kScheme) && is_key(authorization.substr(kScheme.size()), key)) ||
         is_key(request.header("x-api-key"), key) || is_in(request.query) || is_in(request.form);
}

void require_own_site(const Request& request, std::string_view own_name, bool is_loopback) {
  // Any port will do, since a tunnel or a container may have changed it.
  const std::string host = lower_case(request.header("host"));
  const std::string name = host.substr(0, host.find(':'));
  if (!is_address(name) && name != "localhost" && name != lower_case(own_name) &&
      (is_loopback || !is_private_name(name)))
    refuse(403, "the Host is {}, but without an API key the server answers only to its own name or address",
           excerpt(host));
  const std::string origin = lower_case(request.header("origin"));
  if (request.headers.contains("origin") && origin != "http://" + host && origin != "https://" + host)
    refuse(403, "the request is from a page of {}, but without an API key the server answers only its own page",
           excerpt(origin));
}

}  // namespace darkling::http

// Who may ask: the holder of the key, or without one anybody but another site's page.
#pragma once

#include "http/message.hpp"

namespace darkling::http {

/// As the field or parameter api_key, in X-API-Key, or as a Bearer token.
bool shows_key(const Request& request, std::string_view key);

/// Refuses a Host that a page can have pointed at this machine (DNS rebinding), and the Origin of any other page.
/// `own_name` is what the server was told to listen at.
void require_own_site(const Request& request, std::string_view own_name, bool is_loopback);

}  // namespace darkling::http

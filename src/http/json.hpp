// JSON in responses.
#pragma once

#include <nlohmann/json.hpp>

namespace darkling::http {

using Json = nlohmann::ordered_json;

inline std::string text_of(const Json& json) { return json.dump(-1, ' ', true, Json::error_handler_t::replace); }

}  // namespace darkling::http

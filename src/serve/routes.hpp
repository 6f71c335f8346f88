// From a method and a path to their handler.
#pragma once

#include <functional>
#include <list>
#include "serve/http.hpp"
#include "serve/service.hpp"

namespace darkling::serve {

struct Route {
  std::string pattern;
  std::function<Response(const Request&)> handle;
  bool is_public = false;  // Even without the key.
};

/// Never fails: a request that fits no route gets one that says so, once its key has been checked.
Route find_route(std::string_view method, std::string_view path, std::list<Service>& services,
                 const std::function<std::string()>& metrics);

}  // namespace darkling::serve

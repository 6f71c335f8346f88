// From a method and a path to their handler, and the handlers that run a model.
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

/// As `detect --json` or `classify --json`.
Response handle_picture(Service& service, const Request& request);
Response handle_deepstack(Service& service, const Request& request);

// The Open Inference Protocol, with Triton's binary tensors.
Response describe_tensors(Service& service);
Response handle_inference(Service& service, const Request& request);

}  // namespace darkling::serve

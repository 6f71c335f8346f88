// The handlers of the routes that run a model.
#pragma once

#include "serve/http.hpp"
#include "serve/service.hpp"

namespace darkling::serve {

/// As `detect --json` or `classify --json`.
Response handle_picture(Service& service, const Request& request);
Response handle_deepstack(Service& service, const Request& request);

// The Open Inference Protocol, with Triton's binary tensors.
Response describe_server();
Response describe_tensors(Service& service);
Response handle_inference(Service& service, const Request& request);

}  // namespace darkling::serve

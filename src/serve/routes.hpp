// From a method and a path to their handler, and the handlers that run a model.
#pragma once

#include <list>

#include "http/json.hpp"
#include "http/message.hpp"
#include "serve/service.hpp"
#include "serve/telemetry.hpp"

namespace darkling::serve {

using http::Json;
using http::refuse;
using http::Request;
using http::Response;
using http::text_of;

Response answer(const Request& request, std::list<Service>& services, const Telemetry& telemetry);
/// Whether it needs no key.
bool is_public(const Request& request);
/// The pattern that its path fits, or "other".
std::string route_of(const Request& request);

/// As `detect --json` or `classify --json`.
Response handle_picture(Service& service, const Request& request);
Response handle_deepstack(Service& service, const Request& request);

// The Open Inference Protocol, with Triton's binary tensors.
Response describe_tensors(Service& service);
Response handle_inference(Service& service, const Request& request);

}  // namespace darkling::serve

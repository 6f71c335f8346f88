#include "serve/routes.hpp"
#include "base/text.hpp"
#include "image/palette.hpp"

namespace darkling::serve {
namespace {

constexpr const char* kPage =
#include "web/serve.html.inc"
    ;
constexpr const char* kStyle =
#include "web/page.css.inc"
#include "web/serve.css.inc"
    ;
constexpr const char* kScript =
#include "web/page.js.inc"
#include "web/serve.js.inc"
    ;

std::vector<std::string> names_of(const std::list<Service>& services) {
  std::vector<std::string> names(services.size());
  std::ranges::transform(services, names.begin(), &Service::name);
  return names;
}

Response list_models(const std::list<Service>& services) {
  Json list = Json::array();
  for (const Service& service : services) {
    const Model& model = service.model;
    list.push_back({{"name", service.name},
                    {"task", task_name(model.task())},
                    {"width", model.input_size().width},
                    {"height", model.input_size().height},
                    {"threshold", service.threshold},
                    {"classes", model.class_names()},
                    {"skeleton", model.skeleton().edges}});
  }
  return {text_of({{"models", list}, {"palette", kPalette}})};
}

/// What stands for NAME, if the path fits the pattern.
std::optional<std::string> match(std::string_view pattern, std::string_view path) {
  const std::vector<std::string_view> wanted = split_words(pattern, "/");
  const std::vector<std::string_view> given = split_words(path, "/");
  if (wanted.size() != given.size()) return std::nullopt;
  std::string name;
  for (std::size_t i = 0; i < wanted.size(); ++i) {
    if (wanted[i] == "NAME")
      name = given[i];
    else if (wanted[i] != given[i])
      return std::nullopt;
  }
  return name;
}

struct Call {
  std::list<Service>& services;
  const Telemetry& telemetry;
  const std::string& name;
  const Request& request;

  Service& named() const {
    const auto found = std::ranges::find(services, name, &Service::name);
    if (found == services.end())
      refuse(404, "there is no model {}; there are: {}", excerpt(name), join(names_of(services), ", "));
    return *found;
  }
};

struct Endpoint {
  std::string_view method;
  std::string_view pattern;
  Response (*handle)(const Call&);
  std::string_view parameters = {};  // Those that it takes beside api_key, with spaces between.
  bool is_public = false;
};

Response describe_server(const Call& /*call*/) {
  return {text_of({{"name", "darkling"}, {"version", version()}, {"extensions", {"binary_tensor_data"}}})};
}

Response model_is_ready(const Call& call) { return {text_of({{"name", call.named().name}, {"ready", true}})}; }
Response model_tensors(const Call& call) { return describe_tensors(call.named()); }
Response model_inference(const Call& call) { return handle_inference(call.named(), call.request); }

constexpr std::string_view kPictureParameters = "threshold nms max_detections classes tile top";
constexpr std::string_view kDeepStackParameters = "min_confidence nms max_detections classes tile top";

constexpr auto kEndpoints = std::to_array<Endpoint>({
    {"GET", "/", [](const Call&) { return http::page_response(kPage, kStyle, kScript); }},
    {"GET", "/metrics",
     [](const Call& call) {
       return Response{call.telemetry.text(call.services, call.request.places_taken),
                       "text/plain; version=0.0.4; charset=utf-8"};
     }},
    {"GET", "/models", [](const Call& call) { return list_models(call.services); }},
    {"POST", "/models/NAME", [](const Call& call) { return handle_picture(call.named(), call.request); },
     kPictureParameters},
    {"POST", "/v1/vision/detection",
     [](const Call& call) { return handle_deepstack(call.services.front(), call.request); }, kDeepStackParameters},
    {"POST", "/v1/vision/custom/list",
     [](const Call& call) {
       return Response{text_of({{"success", true}, {"models", names_of(call.services)}})};
     }},
    {"POST", "/v1/vision/custom/NAME", [](const Call& call) { return handle_deepstack(call.named(), call.request); },
     kDeepStackParameters},
    {"GET", "/v2", describe_server},
    {"GET", "/v2/health/live", [](const Call&) { return Response{R"({"live":true})"}; }, {}, true},
    {"GET", "/v2/health/ready", [](const Call&) { return Response{R"({"ready":true})"}; }, {}, true},
    {"GET", "/v2/models/NAME", model_tensors},
    {"GET", "/v2/models/NAME/versions/1", model_tensors},
    {"GET", "/v2/models/NAME/ready", model_is_ready},
    {"GET", "/v2/models/NAME/versions/1/ready", model_is_ready},
    {"POST", "/v2/models/NAME/infer", model_inference},
    {"POST", "/v2/models/NAME/versions/1/infer", model_inference},
});

/// Null if its path fits none.
const Endpoint* endpoint_of(const Request& request) {
  const auto* found = std::ranges::find_if(
      kEndpoints, [&](const Endpoint& endpoint) { return match(endpoint.pattern, request.path).has_value(); });
  return found != kEndpoints.end() ? found : nullptr;
}

void require_known_parameters(const Endpoint& endpoint, const Request& request) {
  const std::vector<std::string_view> words = split_words(endpoint.parameters, " ");
  const std::vector<std::string> known(words.begin(), words.end());
  for (const http::Fields* fields : {&request.query, &request.form}) {
    for (const auto& [name, value] : *fields) {
      if (name == "api_key" || std::ranges::count(known, name) > 0) continue;
      const std::optional<std::string> nearest = nearest_word(name, known);
      refuse(400, "{} has no parameter {}; {}", endpoint.pattern, excerpt(name),
             nearest ? "did you mean " + *nearest + "?" : "it takes " + (known.empty() ? "none" : join(known, ", ")));
    }
  }
}

}  // namespace

Response answer(const Request& request, std::list<Service>& services, const Telemetry& telemetry) {
  const Endpoint* endpoint = endpoint_of(request);
  if (endpoint == nullptr)
    refuse(404, "there is no route {}; GET /models lists the models, and POST /models/NAME takes a picture",
           excerpt(request.path));
  if (endpoint->method != (request.method == "HEAD" ? "GET" : request.method)) {
    Response refusal = http::error_response(405, fmt::format("{} takes {}", endpoint->pattern, endpoint->method));
    refusal.headers["Allow"] = endpoint->method;
    return refusal;
  }
  require_known_parameters(*endpoint, request);
  return endpoint->handle({services, telemetry, match(endpoint->pattern, request.path).value(), request});
}

bool is_public(const Request& request) {
  const Endpoint* endpoint = endpoint_of(request);
  return endpoint != nullptr && endpoint->is_public;
}

std::string route_of(const Request& request) {
  const Endpoint* endpoint = endpoint_of(request);
  return std::string(endpoint != nullptr ? endpoint->pattern : "other");
}

}  // namespace darkling::serve

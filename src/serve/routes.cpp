#include "serve/routes.hpp"
#include "base/text.hpp"

namespace darkling::serve {
namespace {

constexpr const char* kPage =
#include "web/serve.html.inc"
    ;
constexpr const char* kStyle =
#include "web/serve.css.inc"
    ;
constexpr const char* kScript =
#include "web/serve.js.inc"
    ;

/// In one piece, since a browser would ask for separate files without the key.
Response page() {
  constexpr const char* kPolicy =
      "default-src 'none'; script-src 'unsafe-inline'; style-src 'unsafe-inline'; connect-src 'self'; img-src data:";
  return {fmt::format("{}<style>{}</style><script type=\"module\">{}</script>", kPage, kStyle, kScript),
          "text/html; charset=utf-8",
          200,
          {{"Content-Security-Policy", kPolicy}, {"Referrer-Policy", "no-referrer"}}};
}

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
                    {"classes", model.class_names()}});
  }
  return {text_of({{"models", list}})};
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
  const std::function<std::string()>& metrics;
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
  bool is_public = false;
};

Response describe_server(const Call& /*call*/) {
  return {text_of({{"name", "darkling"}, {"version", version()}, {"extensions", {"binary_tensor_data"}}})};
}

Response model_is_ready(const Call& call) { return {text_of({{"name", call.named().name}, {"ready", true}})}; }
Response model_tensors(const Call& call) { return describe_tensors(call.named()); }
Response model_inference(const Call& call) { return handle_inference(call.named(), call.request); }

constexpr auto kEndpoints = std::to_array<Endpoint>({
    {"GET", "/", [](const Call&) { return page(); }},
    {"GET", "/metrics",
     [](const Call& call) {
       return Response{call.metrics(), "text/plain; version=0.0.4; charset=utf-8"};
     }},
    {"GET", "/models", [](const Call& call) { return list_models(call.services); }},
    {"POST", "/models/NAME", [](const Call& call) { return handle_picture(call.named(), call.request); }},
    {"POST", "/v1/vision/detection",
     [](const Call& call) { return handle_deepstack(call.services.front(), call.request); }},
    {"POST", "/v1/vision/custom/list",
     [](const Call& call) {
       return Response{text_of({{"success", true}, {"models", names_of(call.services)}})};
     }},
    {"POST", "/v1/vision/custom/NAME", [](const Call& call) { return handle_deepstack(call.named(), call.request); }},
    {"GET", "/v2", describe_server},
    {"GET", "/v2/health/live", [](const Call&) { return Response{R"({"live":true})"}; }, true},
    {"GET", "/v2/health/ready", [](const Call&) { return Response{R"({"ready":true})"}; }, true},
    {"GET", "/v2/models/NAME", model_tensors},
    {"GET", "/v2/models/NAME/versions/1", model_tensors},
    {"GET", "/v2/models/NAME/ready", model_is_ready},
    {"GET", "/v2/models/NAME/versions/1/ready", model_is_ready},
    {"POST", "/v2/models/NAME/infer", model_inference},
    {"POST", "/v2/models/NAME/versions/1/infer", model_inference},
});

}  // namespace

Route find_route(std::string_view method, std::string_view path, std::list<Service>& services,
                 const std::function<std::string()>& metrics) {
  Response refusal = error_response(
      404, fmt::format("there is no route {}; GET /models lists the models, and POST /models/NAME takes a picture",
                       excerpt(path)));
  for (const Endpoint& endpoint : kEndpoints) {
    const std::optional<std::string> name = match(endpoint.pattern, path);
    if (name && endpoint.method == (method == "HEAD" ? "GET" : method)) {
      return {std::string(endpoint.pattern),
              [&, name](const Request& request) {
                return endpoint.handle({services, metrics, *name, request});
              },
              endpoint.is_public};
    }
    if (!name) continue;
    refusal = error_response(405, fmt::format("{} takes {}", endpoint.pattern, endpoint.method));
    refusal.headers["Allow"] = endpoint.method;
  }
  return {"other", [refusal](const Request&) { return refusal; }};
}

}  // namespace darkling::serve

// Server: joins the models' services to HTTP.
#include "darkling/server.hpp"

#include "base/text.hpp"
#include "http/server.hpp"
#include "serve/routes.hpp"
#include "serve/telemetry.hpp"

namespace darkling {
namespace {

void require_valid_options(const std::vector<ServedModel>& models, const ServeOptions& options) {
  constexpr int kLongestQueue = 1000;
  if (models.empty()) fail("there is no model to serve");
  for (const ServedModel& served : models) {
    if (served.name.empty() || served.name.find('/') != std::string::npos)
      fail("{} cannot name a model in an address; give a name without /", excerpt(served.name));
    if (std::ranges::count(models, served.name, &ServedModel::name) > 1)
      fail("two models are named {}; rename the folder or the cfg of one", excerpt(served.name));
  }
  if (const float threshold = options.threshold.value_or(models.front().model.threshold());
      !(threshold >= 0 && threshold <= 1 && options.nms >= 0 && options.nms <= 1))
    fail("the threshold is {} and nms is {}, but both run from 0 to 1", threshold, options.nms);
  if (options.queue < 1 || options.queue > kLongestQueue || options.max_body_bytes < 1 || options.max_pixels < 1)
    fail("the limits on bodies and pixels must be above 0, and the queue from 1 to {}", kLongestQueue);
}

std::list<serve::Service> start_services(const std::vector<ServedModel>& models, const ServeOptions& options) {
  require_valid_options(models, options);
  std::list<serve::Service> services;
  for (const ServedModel& served : models) services.emplace_back(served, options);
  return services;
}

}  // namespace

struct Server::State {
  std::list<serve::Service> services;
  serve::Telemetry telemetry;
  http::Server http;

  State(const std::vector<ServedModel>& models, const ServeOptions& options)
      : services(start_services(models, options)),
        http({options.host, options.port, options.api_key, options.open,
              "give it an API key, or say with --open that this is meant", options.max_body_bytes, options.queue},
             {[this](const http::Request& request) { return serve::answer(request, services, telemetry); },
              serve::is_public,
              [this](const http::Request& request, int status, double seconds) {
                telemetry.record(serve::route_of(request), status, seconds);
              }}) {}
};

Server::Server(const std::vector<ServedModel>& models, const ServeOptions& options)
    : state_(std::make_unique<State>(models, options)) {}
Server::~Server() = default;
int Server::port() const { return state_->http.port(); }
std::string Server::url() const { return state_->http.url(); }

}  // namespace darkling

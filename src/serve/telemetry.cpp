#include "serve/telemetry.hpp"
#include "base/error.hpp"
#include "base/text.hpp"

namespace darkling::serve {
namespace {

std::string heading(std::string_view name, std::string_view type, std::string_view help) {
  return fmt::format("# HELP darkling_{0} {2}\n# TYPE darkling_{0} {1}\n", name, type, help);
}

std::string label_value(const std::string& text) {
  std::string safe;
  for (const char letter : as_valid_utf8(text))
    safe += letter == '\n' ? "\\n" : letter == '"' || letter == '\\' ? std::string{'\\', letter} : std::string{letter};
  return safe;
}

}  // namespace

void Telemetry::record(const std::string& route, int status, double seconds) {
  const std::lock_guard lock(mutex_);
  Route& own = routes_[route];
  ++own.by_status[status];
  ++own.count;
  own.seconds += seconds;
  for (std::size_t i = 0; i < kBounds.size(); ++i) own.within[i] += seconds <= kBounds[i] ? 1 : 0;
}

std::string Telemetry::text(const std::list<Service>& services, int in_flight) const {
  std::string requests = heading("requests_total", "counter", "Requests that have been answered.");
  std::string times = heading("request_seconds", "histogram", "From a request's headers to its answer.");
  const std::lock_guard lock(mutex_);
  for (const auto& [name, route] : routes_) {
    for (const auto& [status, count] : route.by_status)
      requests += fmt::format("darkling_requests_total{{route=\"{}\",status=\"{}\"}} {}\n", name, status, count);
    for (std::size_t i = 0; i < kBounds.size(); ++i)
      times += fmt::format("darkling_request_seconds_bucket{{route=\"{}\",le=\"{}\"}} {}\n", name, kBounds[i],
                           route.within[i]);
    times += fmt::format(
        "darkling_request_seconds_bucket{{route=\"{0}\",le=\"+Inf\"}} {1}\n"
        "darkling_request_seconds_count{{route=\"{0}\"}} {1}\ndarkling_request_seconds_sum{{route=\"{0}\"}} {2}\n",
        name, route.count, route.seconds);
  }
  std::string pictures = heading("pictures_total", "counter", "Pictures that a model has run on.");
  std::string batches = heading("batches_total", "counter", "The batches that those came in.");
  for (const Service& service : services) {
    pictures +=
        fmt::format("darkling_pictures_total{{model=\"{}\"}} {}\n", label_value(service.name), service.pictures.load());
    batches +=
        fmt::format("darkling_batches_total{{model=\"{}\"}} {}\n", label_value(service.name), service.batches.load());
  }
  return requests + times + pictures + batches +
         heading("requests_in_hand", "gauge", "Requests with a body that are being read, queued or run.") +
         fmt::format("darkling_requests_in_hand {}\n", in_flight);
}

}  // namespace darkling::serve

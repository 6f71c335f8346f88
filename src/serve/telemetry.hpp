// Counts and times of requests, in Prometheus's text format.
#pragma once

#include <array>
#include <list>
#include <map>
#include <mutex>
#include "serve/service.hpp"

namespace darkling::serve {

/// Threads may share it.
class Telemetry {
 public:
  /// `route` is a pattern, not a path, so there are few.
  void record(const std::string& route, int status, double seconds);
  std::string text(const std::list<Service>& services, int in_flight) const;

 private:
  static constexpr std::array kBounds = {0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1.0, 2.5, 10.0};

  struct Route {
    std::map<int, Index> by_status;
    std::array<Index, kBounds.size()> within = {};
    Index count = 0;
    double seconds = 0;
  };

  mutable std::mutex mutex_;
  std::map<std::string, Route> routes_;
};

}  // namespace darkling::serve

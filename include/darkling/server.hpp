// Models over HTTP. docs/serving.md lists the routes.
#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <vector>

#include "darkling/model.hpp"

namespace darkling {

struct ServedModel {
  std::string name;
  Model model;
};

struct ServeOptions {
  std::string host = "127.0.0.1";
  int port = 8000;                          // 0 takes any that is free.
  std::optional<std::string> api_key = {};  // That every route but those of health asks for.
  std::optional<float> threshold = {};      // Unless a request gives its own. By default each model's.
  float nms = 0.45f;
  std::int64_t max_body_bytes = 64'000'000;
  std::int64_t max_pixels = 50'000'000;
  int queue = 64;     // The most requests that are in hand at once.
  bool open = false;  // Without a key, it may still listen beyond the loopback.
};

/// Serves on threads of its own, for as long as it lives.
class DARKLING_API Server {
 public:
  explicit Server(const std::vector<ServedModel>& models, const ServeOptions& options = {});
  /// Refuses new requests, and finishes those in hand.
  ~Server();

  int port() const;
  /// Such as http://127.0.0.1:8000/.
  std::string url() const;

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace darkling

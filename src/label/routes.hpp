// What the labelling page asks of its server.
#pragma once

#include "http/message.hpp"
#include "label/assistant.hpp"

namespace darkling::label {

struct Session {
  Store& store;
  Assistant& assistant;
  const LabellingOptions& options;
  std::vector<std::string> known_names;  // The classes of the model that was given.
  std::mutex rejections_mutex;

  Session(Store& store, Assistant& assistant, const LabellingOptions& options, std::vector<std::string> known_names)
      : store(store), assistant(assistant), options(options), known_names(std::move(known_names)) {}
};

http::Response answer(const http::Request& request, Session& session);

}  // namespace darkling::label

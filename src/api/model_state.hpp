#pragma once

#include "api/internals.hpp"
#include "api/picture_runner.hpp"
#include "darkling/model.hpp"
#include "zoo/model_files.hpp"
#include "zoo/names.hpp"

namespace darkling {

struct Model::State : LoadedNetwork {
  std::filesystem::path weights;
  std::vector<std::string> names;
  PictureRunner runner;

  State(const ModelFiles& files, const LoadOptions& options)
      : LoadedNetwork(files, options), weights(files.weights), runner(*this) {
    backend_of(device).fallbacks().tell_new(options.on_message);
    if (network.has_classes()) names = load_names(files, network.classes(), options.on_message);
  }
};

}  // namespace darkling

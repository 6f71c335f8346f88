// What the copies of a Model share.
#pragma once

#include "api/picture_runner.hpp"
#include "tasks/kinds.hpp"
#include "zoo/names.hpp"

namespace darkling {

struct Model::State : LoadedNetwork {
  std::filesystem::path weights;

  PictureRunner runner;
  std::shared_ptr<const Skeleton> skeleton = std::make_shared<Skeleton>(with_edges(network.skeleton));

  State(const ModelFiles& files, const LoadOptions& options)
      : LoadedNetwork(files, options), weights(files.weights), runner(*this) {
    backend.fallbacks().tell_new(options.on_message);
    load_names(files, network, options.on_message);
  }
};

}  // namespace darkling

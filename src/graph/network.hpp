#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "graph/graph.hpp"
#include "graph/heads.hpp"
#include "graph/recipe.hpp"

namespace darkling {

/// One cfg section after [net].
struct Layer {
  std::string type;
  std::string summary;
  int line = 0;
  ValueId output = 0;
  LayerRecipe recipe;
  bool stored_transposed = false;  // Its weights are [input][filter] in files.
  bool skips_loading = false;
  bool skips_loading_scales = false;
};

/// Everything that a cfg says, for one input size.
struct Network {
  std::filesystem::path source;
  Graph graph;
  std::vector<Layer> layers;
  std::vector<Head> heads;
  Recipe recipe;
  bool letterbox = false;
  /// Why it cannot be trained, although it can be run. Usually empty.
  std::vector<std::string> training_obstacles;

  std::vector<const Head*> detection_heads() const;
  bool is_detector() const { return !detection_heads().empty(); }
  /// Of a detector; else the length of the output.
  int classes() const;

  /// The detection heads, or else the last layer that is not a cost.
  std::vector<int> output_layers() const;
  std::vector<ValueId> output_values() const;

  /// "net.cfg:12: layer 3 [convolutional]", for messages.
  std::string describe_layer(int layer) const;
};

}  // namespace darkling

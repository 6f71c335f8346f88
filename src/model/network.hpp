#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "graph/graph.hpp"
#include "model/head.hpp"
#include "model/recipe.hpp"

namespace darkling {

/// One cfg section after [net].
struct Layer {
  std::string type;
  std::string summary;
  int line = 0;
  ValueId output = 0;
  LayerRecipe recipe;
  std::vector<ParameterId> original_order;  // Of its tensors in the original Darknet's files, if that differs.
  bool skips_loading = false;
  bool skips_loading_scales = false;
};

enum class Fork { alexeyab, original };

/// One of the tensors that a network gives.
struct Output {
  int layer;
  ValueId value;
  Shape shape;       // As `run` gives it.
  const Head* head;  // Null unless it finds objects.
};

/// Everything that a cfg says, for one input size.
struct Network {
  std::filesystem::path source;
  Graph graph;
  std::vector<Layer> layers;
  std::vector<Head> heads;
  Recipe recipe;
  bool letterbox = false;
  float threshold = 0.25f;
  std::optional<Fork> gate_order;  // In weights files, whatever their header suggests.
  std::shared_ptr<const Tree> tree;
  std::vector<int> class_map;                      // From the labels' classes to the network's. Usually empty.
  std::vector<std::filesystem::path> attachments;  // The other files that the cfg names.
  /// Why it cannot be trained, although it can be run. Usually empty.
  std::vector<std::string> training_obstacles;

  std::vector<const Head*> detection_heads() const;
  bool is_detector() const { return !detection_heads().empty(); }
  bool is_recurrent() const { return !graph.next_states().empty(); }
  /// Whether its output is one softmax over classes, or over a tree of them.
  bool is_classifier() const;
  /// The output of a network that draws or regresses may be millions of values, and is not a list of classes.
  bool has_classes() const;
  /// Of a detector; else the length of the output.
  int classes() const;

  /// The tensors of the detection heads, or else the last layer that is not a cost.
  std::vector<Output> outputs() const;
  std::vector<ValueId> output_values() const;

  /// A label as the tree of classes needs it, if there is one.
  std::vector<float> spread_over_tree(const std::vector<float>& label) const {
    return tree && std::ssize(label) == tree->size() ? tree->spread_truth(label) : label;
  }

  /// "layer 3 ([convolutional] at net.cfg:12)", for messages.
  std::string describe_layer(int layer) const;
};

}  // namespace darkling

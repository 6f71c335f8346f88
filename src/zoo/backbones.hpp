// timm's ImageNet classifiers, as layers.
#pragma once

#include <map>
#include <span>

#include "formats/arrays/safetensors.hpp"
#include "model/network.hpp"
#include "zoo/layer_stack.hpp"

namespace darkling {

/// By stride, the last layer at it.
using Features = std::map<int, int>;

struct Backbone {
  std::string_view name;
  std::string_view repository;  // On the Hugging Face hub.
  std::string_view commit;
  Index bytes;
  std::string_view sha256;
  /// Adds the layers as far as those of stride `deepest`, or with `classes` the whole classifier. They have timm's
  /// names.
  Features (*add_to)(LayerStack& net, int deepest, std::optional<int> classes);
};

std::span<const Backbone> all_backbones();
/// By its own name, or by timm's with or without the owner and the tag. Null if there is none.
const Backbone* find_backbone(std::string_view name);
/// The one whose weights a file holds.
const Backbone& identify_backbone(const Safetensors& file);

ModelSpec imagenet_classifier(const Backbone& backbone);

/// Fills the layers at the start of a network that are the backbone's, and returns their count. ImageNet's own classes
/// are taken only if they are asked for.
int load_backbone(const Backbone& backbone, const Safetensors& file, const Network& network,
                  std::span<float> parameters, bool with_classes = false);

}  // namespace darkling

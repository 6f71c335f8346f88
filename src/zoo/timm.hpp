// timm's ImageNet classifiers, as layers.
#pragma once

#include "formats/arrays/safetensors.hpp"
#include "zoo/backbones.hpp"

namespace darkling {

// As Backbone::add_to.
Features add_mobilenet_v4(LayerStack& net, int deepest, std::optional<int> classes);
Features add_resnet18(LayerStack& net, int deepest, std::optional<int> classes);
Features add_resnet50(LayerStack& net, int deepest, std::optional<int> classes);

ModelSpec imagenet_classifier(const Backbone& backbone);
bool holds_classifier(const Safetensors& file, const Backbone& backbone);

/// Fills the layers at the start of a network that are the backbone's, and returns their count. ImageNet's own classes
/// are taken only if they are asked for.
int load_classifier(const Backbone& backbone, const Safetensors& file, const Network& network,
                    std::span<float> parameters, bool with_classes = false);

}  // namespace darkling

// The pretrained networks that a training can start from.
#pragma once

#include <span>

#include "model/network.hpp"
#include "zoo/layer_stack.hpp"
#include "zoo/yolox.hpp"

namespace darkling {

/// One of timm's ImageNet classifiers, or else a YOLOX, which brings its neck and its head along.
struct Backbone {
  std::string_view name;
  std::string_view origin;  // A repository on the Hugging Face hub, or for a YOLOX the address of its file.
  std::string_view commit;  // Of that repository.
  Index bytes;
  std::string_view sha256;
  /// Adds a classifier's layers as far as those of stride `deepest`, or with `classes` all. They have timm's names.
  Features (*add_to)(LayerStack& net, int deepest, std::optional<int> classes) = nullptr;
  std::optional<YoloxSize> yolox = {};
};

std::span<const Backbone> all_backbones();
/// By its own name, or by timm's with or without the owner and the tag. Null if there is none.
const Backbone* find_backbone(std::string_view name);
/// The one whose weights a .safetensors or .onnx file holds.
const Backbone& identify_backbone(const std::filesystem::path& file);

/// Fills the layers of a network that are the backbone's, and says which.
std::string load_backbone(const Backbone& backbone, const std::filesystem::path& file, const Network& network,
                          std::span<float> parameters);

}  // namespace darkling

// YOLOX (Ge et al., 2021), as layers, and its weights from an ONNX file.
#pragma once

#include <span>

#include "model/network.hpp"
#include "zoo/layer_stack.hpp"

namespace darkling {

struct YoloxSize {
  int width;  // The stem's filters. Each later stage has twice those of the one before.
  bool depthwise;

  bool operator==(const YoloxSize&) const = default;
};

struct YoloxLayers {
  Features backbone;
  int finest_features;    // The neck's, at stride 8.
  nn::References levels;  // The layers that predict, for nn::Boxes::Coding::centre.
};

/// With a level for each stride from `finest` to `coarsest`, which lie from 8 to 32.
YoloxLayers add_yolox(LayerStack& net, YoloxSize size, int finest, int coarsest, int outputs);

/// None unless the file has the stem of a YOLOX.
std::optional<YoloxSize> find_yolox_size(const std::filesystem::path& file);

/// Fills every layer that leads to a level of the head, and returns the classes that COCO has too. The file has its
/// batch norms folded in, so the network's get statistics of 0 and 1, which suit no data yet.
std::vector<std::string> load_yolox(const std::filesystem::path& path, const Network& network,
                                    std::span<float> parameters);

}  // namespace darkling

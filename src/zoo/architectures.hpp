// The layers of the templates that Darknet can read.
#pragma once

#include "model/model_spec.hpp"

namespace darkling {

struct AnchoredClasses {
  int classes = 1;
  std::vector<Anchor> anchors;  // Three for each head, smallest first.
};

/// The heads' strides double from `finest`, which is 4, 8 or 16.
std::vector<Layer> nano_layers(const AnchoredClasses& spec, int finest);

/// These take the published weights of the same name. yolov4-tiny has two or three heads, as the anchors say.
std::vector<Layer> yolov4_tiny_layers(const AnchoredClasses& spec);
std::vector<Layer> yolov7_tiny_layers(const AnchoredClasses& spec);

std::vector<Layer> classifier_layers(int classes, int longer_side);
/// For one-hot bytes.
std::vector<Layer> character_layers(int symbols);

}  // namespace darkling

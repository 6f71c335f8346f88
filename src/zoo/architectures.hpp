// The layers of the templates, as cfg text.
#pragma once

#include <string>
#include <vector>

#include "tasks/darknet_boxes/heads.hpp"

namespace darkling {

struct DetectorSpec {
  int classes = 1;
  std::vector<Anchor> anchors;  // Three for each head, smallest first.
};

/// The heads' strides double from `finest`, which is 4, 8 or 16.
std::string nano_layers(const DetectorSpec& spec, int finest);
/// These take the published weights of the same name. yolov4-tiny has two or three heads, as the anchors say.
std::string yolov4_tiny_layers(const DetectorSpec& spec);
std::string yolov7_tiny_layers(const DetectorSpec& spec);

std::string classifier_layers(int classes, int longer_side);
/// For one-hot bytes.
std::string character_layers(int symbols);

}  // namespace darkling

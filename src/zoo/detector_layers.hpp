// The layers of the templates' anchor-free detectors, up to their head.
#pragma once

#include "zoo/backbones.hpp"

namespace darkling {

/// What they have to give.
struct HeadNeeds {
  int finest;  // Strides.
  int coarsest;
  int outputs;
  int prototypes;
  int width;  // Of the layers that are new.
};

struct DetectorLayers {
  Features backbone;
  nn::References levels;  // The layers that predict.
  int prototypes = 0;
};

/// A YOLOX, or a classifier's first layers under a new feature pyramid. The layers that the backbone fills learn at
/// `trained_rate` times the rate of the others.
DetectorLayers add_detector(LayerStack& net, const Backbone& backbone, const HeadNeeds& needs, float trained_rate);

}  // namespace darkling

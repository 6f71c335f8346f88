#include "zoo/detector_layers.hpp"

namespace darkling {
namespace {

/// A step of a feature pyramid: adds the coarser level, which has `coarser_width` channels, to some finer features.
int add_lateral(LayerStack& net, int coarser, int coarser_width, int features, int width) {
  net.route({coarser});
  if (width != coarser_width) net.convolution(width, 1);
  const int enlarged = net.upsample();
  net.route({features});
  net.convolution(width, 1);
  net.shortcut(enlarged);
  return net.convolution(width, 3);
}

/// A classifier's first layers under a new feature pyramid. For prototypes, that goes on to stride 4.
DetectorLayers add_new_detector(LayerStack& net, const Backbone& backbone, const HeadNeeds& needs, float trained_rate) {
  DetectorLayers layers = {backbone.add_to(net, needs.coarsest, {}), {}};
  for (Layer& layer : net.layers) {
    if (!layer.name.empty()) layer.recipe.rate = trained_rate;
  }
  net.convolution(needs.width, 1);
  int level = net.convolution(needs.width, 3);
  for (int stride = needs.coarsest; stride >= (needs.prototypes > 0 ? 4 : needs.finest); stride /= 2) {
    // The finest maps are the dearest.
    const int width = stride < 8 ? needs.width / 2 : needs.width;
    if (stride < needs.coarsest) level = add_lateral(net, level, needs.width, layers.backbone.at(stride), width);
    if (stride < needs.finest) continue;
    net.convolution(width, 3);
    layers.levels.insert(layers.levels.begin(), net.projection(needs.outputs));
  }
  if (needs.prototypes > 0) {
    if (needs.finest == 4) net.route({level});
    layers.prototypes = net.projection(needs.prototypes);
  }
  return layers;
}

DetectorLayers add_trained_detector(LayerStack& net, YoloxSize size, const HeadNeeds& needs, float trained_rate) {
  const YoloxLayers yolox = add_yolox(net, size, needs.finest, needs.coarsest, needs.outputs);
  for (Layer& layer : net.layers) {
    const auto* convolution = layer_as<nn::Convolutional>(layer.op);
    if (convolution != nullptr && convolution->kernel.batch_norm) layer.recipe.rate = trained_rate;
  }
  DetectorLayers layers = {yolox.backbone, yolox.levels};
  if (needs.prototypes > 0) {
    add_lateral(net, yolox.finest_features, 4 * size.width, yolox.backbone.at(4), needs.width / 2);
    layers.prototypes = net.projection(needs.prototypes);
  }
  return layers;
}

}  // namespace

DetectorLayers add_detector(LayerStack& net, const Backbone& backbone, const HeadNeeds& needs, float trained_rate) {
  return backbone.yolox ? add_trained_detector(net, *backbone.yolox, needs, trained_rate)
                        : add_new_detector(net, backbone, needs, trained_rate);
}

}  // namespace darkling

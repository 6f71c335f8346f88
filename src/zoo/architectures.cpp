#include "zoo/architectures.hpp"

#include <cmath>
#include <map>

#include "zoo/layer_stack.hpp"

namespace darkling {
namespace {

/// A convolution for the three anchors of one level, and their head.
void add_yolo(LayerStack& net, const AnchoredClasses& spec, int level, nn::Yolo head) {
  head.classes = spec.classes;
  head.mask = {3 * level, 3 * level + 1, 3 * level + 2};
  for (const auto [width, height] : spec.anchors)
    head.anchors.push_back({std::max(1.0f, std::round(width)), std::max(1.0f, std::round(height))});
  net.projection(3 * (kFirstClass + spec.classes), head.new_coords ? Activation::logistic : Activation::linear);
  net.add(std::move(head));
}

int residual_pair(LayerStack& net, int filters) {
  net.convolution(filters / 2, 1);
  net.convolution(filters, 3);
  return net.shortcut(-3);
}

/// yolov4-tiny's block, which sends half its channels through two convolutions. Returns the transition.
int csp_block(LayerStack& net, int filters) {
  const int entry = net.convolution(filters, 3);
  net.add(nn::Route{.from = {entry}, .groups = 2, .group = 1});
  const int first = net.convolution(filters / 2, 3);
  net.route({net.convolution(filters / 2, 3), first});
  const int transition = net.convolution(filters, 1);
  net.route({entry, transition});
  net.maxpool(2, 2);
  return transition;
}

/// yolov7-tiny's block, which gathers four branches of growing depth.
int elan_block(LayerStack& net, int branch) {
  const int side = net.convolution(branch, 1);
  net.route({side - 1});
  const int first = net.convolution(branch, 1);
  const int second = net.convolution(branch, 3);
  net.route({side, first, second, net.convolution(branch, 3)});
  return net.convolution(2 * branch, 1);
}

int spp_block(LayerStack& net, int filters) {
  const int side = net.convolution(filters, 1);
  net.route({side - 1});
  const int base = net.convolution(filters, 1);
  const int small = net.maxpool(5, 1);
  net.route({base});
  const int medium = net.maxpool(9, 1);
  net.route({base});
  net.route({net.maxpool(13, 1), medium, small, base});
  net.route({side, net.convolution(filters, 1)});
  return net.convolution(filters, 1);
}

}  // namespace

std::vector<Layer> nano_layers(const AnchoredClasses& spec, int finest) {
  nn::Yolo head = {.scale_xy = 1.1f,
                   .nms = nn::Yolo::Nms::greedy,
                   .loss = {.box_loss = BoxMeasure::ciou,
                            .ignore_threshold = 0.7f,
                            .anchor_threshold = 0.5f,
                            .box_weight = 0.05f,
                            .max_gradient = 5}};
  head.jitter = {.jitter = 0.1f};
  const auto heads = static_cast<int>(spec.anchors.size() / 3);
  const int coarsest = finest << (heads - 1);
  const auto width = [](int stride) { return std::min(8 * stride, 192); };
  LayerStack net;
  std::map<int, int> features;
  net.convolution(16, 3, 2);
  for (int stride = 4; stride <= coarsest; stride *= 2) {
    features[stride] = net.convolution(width(stride), 3, 2);
    if (stride >= std::min(finest, 8)) features[stride] = residual_pair(net, width(stride));
  }
  int merged = residual_pair(net, width(coarsest));
  for (int stride = coarsest, level = heads - 1; level >= 0; stride /= 2, --level) {
    if (stride < coarsest) {
      net.route({merged});
      net.convolution(width(stride) / 2, 1);
      net.route({net.upsample(), features[stride]});
      merged = net.convolution(width(stride), 1);
    }
    net.convolution(width(stride), 3);
    add_yolo(net, spec, level, head);
  }
  return std::move(net.layers);
}

std::vector<Layer> yolov4_tiny_layers(const AnchoredClasses& spec) {
  nn::Yolo head = {.scale_xy = 1.05f,
                   .nms = nn::Yolo::Nms::greedy,
                   .loss = {.box_loss = BoxMeasure::ciou, .ignore_threshold = 0.7f, .box_weight = 0.07f}};
  head.jitter = {.jitter = 0.3f, .resize = 1.5f};
  LayerStack net;
  net.convolution(32, 3, 2);
  net.convolution(64, 3, 2);
  std::map<int, int> features;
  for (const int filters : {64, 128, 256}) features[filters] = csp_block(net, filters);
  net.convolution(512, 3);
  int trunk = net.convolution(256, 1);
  net.convolution(512, 3);
  int level = static_cast<int>(spec.anchors.size() / 3) - 1;
  add_yolo(net, spec, level, head);
  for (int filters = 256; level > 0; filters /= 2) {
    net.route({trunk});
    net.convolution(filters / 2, 1);
    net.route({net.upsample(), features[filters]});
    trunk = net.convolution(filters, 3);
    add_yolo(net, spec, --level, head);
  }
  return std::move(net.layers);
}

std::vector<Layer> yolov7_tiny_layers(const AnchoredClasses& spec) {
  nn::Yolo head = {.scale_xy = 2,
                   .new_coords = true,
                   .nms = nn::Yolo::Nms::diou,
                   .loss = {.box_loss = BoxMeasure::ciou,
                            .ignore_threshold = 0.7f,
                            .anchor_threshold = 0.2f,
                            .box_weight = 0.05f,
                            .max_gradient = 2,
                            .smooth_objectness = true}};
  head.jitter = {.jitter = 0.1f, .resize = 1.5f};
  LayerStack net;
  net.convolution(32, 3, 2);
  net.convolution(64, 3, 2);
  std::map<int, int> features;  // By channels.
  for (const int branch : {32, 64, 128, 256}) {
    if (branch > 32) net.maxpool(2, 2);
    features[2 * branch] = elan_block(net, branch);
  }
  std::map<int, int> neck = {{256, spp_block(net, 256)}};
  for (const int filters : {128, 64}) {
    net.convolution(filters, 1);
    const int enlarged = net.upsample();
    net.route({features[2 * filters]});
    net.route({net.convolution(filters, 1), enlarged});
    neck[filters] = elan_block(net, filters / 2);
  }
  for (const int filters : {128, 256}) {
    net.route({net.convolution(filters, 3, 2), neck[filters]});
    neck[filters] = elan_block(net, filters / 2);
  }
  int level = 0;
  for (const auto& [filters, layer] : neck) {
    net.route({layer});
    net.convolution(2 * filters, 3);
    add_yolo(net, spec, level++, head);
  }
  return std::move(net.layers);
}

std::vector<Layer> character_layers(int symbols) {
  LayerStack net;
  net.linear(48);
  net.add(nn::Lstm{.outputs = 320});
  net.add(nn::Dropout{.probability = 0.15f});
  net.linear(symbols);
  net.add(nn::Softmax());
  return std::move(net.layers);
}

std::vector<Layer> classifier_layers(int classes, int longer_side) {
  LayerStack net;
  for (int filters = 16; longer_side > 40; longer_side /= 2, filters = 32) net.convolution(filters, 3, 2);
  for (const int filters : {24, 48}) {
    net.convolution(filters, 3);
    net.convolution(filters, 3);
    net.maxpool(2, 2);
  }
  net.convolution(96, 3);
  net.convolution(96, 3);
  net.add(nn::Avgpool());
  net.linear(classes);
  net.add(nn::Softmax());
  return std::move(net.layers);
}

}  // namespace darkling

// Shorthand for putting an architecture together.
#pragma once

#include "model/model_spec.hpp"

namespace darkling {

/// By stride, the last layer at it.
using Features = std::map<int, int>;

/// Each call adds one layer, and returns its index.
struct LayerStack {
  std::vector<Layer> layers;

  int last() const { return static_cast<int>(layers.size()) - 1; }

  int add(LayerOp op, std::string name = {}, std::string norm_name = {}) {
    layers.push_back({std::move(op), std::move(name), std::move(norm_name)});
    return last();
  }

  /// With batch norm and a leaky ReLU.
  int convolution(int filters, int size, int stride = 1) {
    return add(nn::Convolutional{
        filters, {.size = size, .stride = {stride}, .pad = true, .batch_norm = true}, {Activation::leaky}});
  }
  /// 1x1, with a bias.
  int projection(int filters, Activation activation = Activation::linear) {
    return add(nn::Convolutional{filters, {.pad = true}, {activation}});
  }
  int linear(int outputs, std::string name = {}) {
    return add(nn::Connected{outputs, {Activation::linear}}, std::move(name));
  }
  int maxpool(int size, int stride) { return add(nn::Maxpool{{size, {stride}}}); }
  int upsample() { return add(nn::Upsample()); }
  int route(nn::References from) { return add(nn::Route{std::move(from)}); }
  int shortcut(int from, Activation activation = Activation::linear) { return add(nn::Shortcut{{from}, {activation}}); }
};

}  // namespace darkling

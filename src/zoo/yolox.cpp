#include "zoo/yolox.hpp"

namespace darkling {
namespace {

class YoloxBuilder {
 public:
  YoloxBuilder(LayerStack& net, YoloxSize size) : net_(net), size_(size) {}

  /// CSPDarknet.
  Features add_backbone() {
    // Space to depth and then 3x3, as one convolution.
    add({.size = 6, .stride = {2}, .padding = 2}, size_.width);
    Features features;
    for (const auto& [stride, blocks] : {std::pair(4, 1), {8, 3}, {16, 3}}) {
      spatial(width_at(stride / 2), width_at(stride), 2);
      features[stride] = cross_stage(width_at(stride), blocks, /*residual=*/true);
    }
    spatial(width_at(16), width_at(32), 2);
    pyramid_pooling(width_at(32));
    features[32] = cross_stage(width_at(32));
    return features;
  }

  /// A path aggregation network: from the coarsest features to the finest, and back.
  Features add_neck(const Features& backbone, int coarsest) {
    Features narrowed;
    for (int stride = 32; stride > 8; stride /= 2) {
      narrowed[stride] = pointwise(width_at(stride / 2));
      net_.route({net_.upsample(), backbone.at(stride / 2)});
      cross_stage(width_at(stride / 2));
    }
    Features neck = {{8, net_.last()}};
    for (int stride = 16; stride <= coarsest; stride *= 2) {
      net_.route({spatial(width_at(stride / 2), width_at(stride / 2), 2), narrowed.at(stride)});
      neck[stride] = cross_stage(width_at(stride));
    }
    return neck;
  }

  /// One tower names objects and one places them. A single layer reads both, where YOLOX has three that each read one.
  int add_level(int features, int outputs) {
    const int width = width_at(8);
    go_on_from(features);
    const int stem = pointwise(width);
    const auto tower = [&] {
      go_on_from(stem);
      spatial(width, width);
      return spatial(width, width);
    };
    net_.route({tower(), tower()});
    return net_.projection(outputs);
  }

 private:
  int width_at(int stride) const { return size_.width * stride / 2; }

  void go_on_from(int layer) {
    if (layer != net_.last()) net_.route({layer});
  }

  int add(nn::Kernel kernel, int filters) {
    kernel.batch_norm = true;
    return net_.add(nn::Convolutional{filters, kernel, {Activation::swish}});
  }
  int pointwise(int filters) { return add({}, filters); }
  int spatial(int in, int out, int stride = 1) {
    const nn::Kernel kernel = {.size = 3, .stride = {stride}, .pad = true, .groups = size_.depthwise ? in : 1};
    if (!size_.depthwise) return add(kernel, out);
    add(kernel, in);
    return pointwise(out);
  }

  int cross_stage(int filters, int blocks = 1, bool residual = false) {
    const int half = filters / 2;
    const int entry = net_.last();
    const int bypass = pointwise(half);
    go_on_from(entry);
    pointwise(half);
    for (int i = 0; i < blocks; ++i) {
      const int start = net_.last();
      pointwise(half);
      spatial(half, half);
      if (residual) net_.shortcut(start);
    }
    net_.route({net_.last(), bypass});
    return pointwise(filters);
  }

  /// Each pool of 5 takes the one before it further, which gives those of 9 and 13.
  void pyramid_pooling(int filters) {
    net_.route({pointwise(filters / 2), net_.maxpool(5, 1), net_.maxpool(5, 1), net_.maxpool(5, 1)});
    pointwise(filters);
  }

  LayerStack& net_;
  YoloxSize size_;
};

}  // namespace

YoloxLayers add_yolox(LayerStack& net, YoloxSize size, int finest, int coarsest, int outputs) {
  YoloxBuilder builder(net, size);
  const Features backbone = builder.add_backbone();
  const Features neck = builder.add_neck(backbone, coarsest);
  YoloxLayers layers = {backbone, neck.at(8), {}};
  for (int stride = finest; stride <= coarsest; stride *= 2)
    layers.levels.push_back(builder.add_level(neck.at(stride), outputs));
  return layers;
}

}  // namespace darkling

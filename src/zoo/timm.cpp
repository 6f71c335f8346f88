#include "zoo/timm.hpp"
#include "base/error.hpp"

#include <algorithm>
#include <array>

namespace darkling {
namespace {

constexpr int kImagenetClasses = 1000;
constexpr int kDeepestStride = 32;

/// Layer 0 standardises the picture. It is a layer of its own because padding is zero after it, not before.
void standardise(LayerStack& net) { net.add(nn::BatchNorm()); }

int convolve(LayerStack& net, const std::string& name, const std::string& norm, int filters, int size, int stride,
             bool relu, bool depthwise = false) {
  const nn::Kernel kernel = {
      .size = size, .stride = {stride}, .pad = true, .groups = depthwise ? filters : 1, .batch_norm = true};
  return net.add(nn::Convolutional{filters, kernel, {relu ? Activation::relu : Activation::linear}}, name, norm);
}

/// MobileNetV4's universal inverted bottleneck. A depthwise size of 0 leaves that convolution out.
struct Bottleneck {
  int size_before;
  int expanded;
  int size_within;
};

void add_bottlenecks(LayerStack& net, int stage, int in, int out, std::span<const Bottleneck> blocks) {
  for (int index = 0; const Bottleneck& block : blocks) {
    const auto part = [&](std::string_view title, int filters, int size, int stride, bool relu) {
      const std::string name = fmt::format("blocks.{}.{}.{}", stage, index, title);
      convolve(net, name + ".conv", name + ".bn", filters, size, stride, relu, size > 1);
    };
    const int entry = net.last();
    if (block.size_before > 0) part("dw_start", index == 0 ? in : out, block.size_before, 1, false);
    part("pw_exp", block.expanded, 1, 1, true);
    if (block.size_within > 0) part("dw_mid", block.expanded, block.size_within, index == 0 ? 2 : 1, true);
    part("pw_proj", out, 1, 1, false);
    if (index++ > 0) net.shortcut(entry);
  }
}

void add_residual_block(LayerStack& net, const std::string& name, int width, int stride, bool is_bottleneck,
                        bool changes_shape) {
  int other = net.last();
  const auto part = [&](int number, int filters, int size, int step, bool relu) {
    return convolve(net, fmt::format("{}.conv{}", name, number), fmt::format("{}.bn{}", name, number), filters, size,
                    step, relu);
  };
  const int out = is_bottleneck ? 4 * width : width;
  if (is_bottleneck) part(1, width, 1, 1, true);
  part(is_bottleneck ? 2 : 1, width, 3, stride, true);
  const int branch = is_bottleneck ? part(3, out, 1, 1, false) : part(2, out, 3, 1, false);
  if (changes_shape) {
    net.route({std::exchange(other, branch)});
    convolve(net, name + ".downsample.0", name + ".downsample.1", out, 1, stride, false);
  }
  net.shortcut(other, Activation::relu);
}

Features add_resnet(LayerStack& net, int deepest, std::optional<int> classes, std::array<int, 4> stages,
                    bool has_bottlenecks) {
  Features features;
  standardise(net);
  convolve(net, "conv1", "bn1", 64, 7, 2, true);
  net.maxpool(3, 2);
  for (int stage = 0; const int blocks : stages) {
    if (4 << stage > deepest) break;
    for (int i = 0; i < blocks; ++i) {
      add_residual_block(net, fmt::format("layer{}.{}", stage + 1, i), 64 << stage, i == 0 && stage > 0 ? 2 : 1,
                         has_bottlenecks, i == 0 && (stage > 0 || has_bottlenecks));
    }
    features[4 << stage++] = net.last();
  }
  if (classes) {
    net.add(nn::Avgpool());
    net.linear(*classes, "fc");
    net.add(nn::Softmax());
  }
  return features;
}

/// ImageNet's, as the parameters of a batch norm.
std::vector<float> standardisation(ParameterTensor::Role role) {
  using enum ParameterTensor::Role;
  const auto variance_of = [](float deviation) { return square(deviation) - BatchNorm::kEpsilon; };
  if (role == mean) return {0.485f, 0.456f, 0.406f};
  if (role == variance) return {variance_of(0.229f), variance_of(0.224f), variance_of(0.225f)};
  const float same = role == scale ? 1 : 0;
  return {same, same, same};
}

/// How many layers at the start of a network compute what those of `whole` do, at the same size.
int common_layers(const Network& network, const Network& whole) {
  const Graph& a = network.graph;
  const Graph& b = whole.graph;
  for (ValueId value = 1; value < std::min(a.size(), b.size()); ++value) {
    if (a[value].name() != b[value].name() || a[value].inputs != b[value].inputs || a[value].layer != b[value].layer ||
        a[value].shape != b[value].shape || a.operations(value) != b.operations(value))
      return std::min(a[value].layer, b[value].layer);
  }
  return a[std::min(a.size(), b.size()) - 1].layer + 1;
}

}  // namespace

Features add_mobilenet_v4(LayerStack& net, int deepest, std::optional<int> classes) {
  Features features;
  standardise(net);
  const auto plain = [&](const std::string& block, int filters, int size, int stride) {
    convolve(net, block + ".conv", block + ".bn1", filters, size, stride, true);
  };
  convolve(net, "conv_stem", "bn1", 32, 3, 2, true);
  plain("blocks.0.0", 32, 3, 2);
  plain("blocks.0.1", 32, 1, 1);
  features[4] = net.last();
  plain("blocks.1.0", 96, 3, 2);
  plain("blocks.1.1", 64, 1, 1);
  features[8] = net.last();
  constexpr auto kThirdStage =
      std::to_array<Bottleneck>({{5, 192, 5}, {0, 192, 3}, {0, 192, 3}, {0, 192, 3}, {0, 192, 3}, {3, 384, 0}});
  add_bottlenecks(net, 2, 64, 96, kThirdStage);
  features[16] = net.last();
  if (deepest < kDeepestStride) return features;
  constexpr auto kFourthStage =
      std::to_array<Bottleneck>({{3, 576, 3}, {5, 512, 5}, {0, 512, 5}, {0, 384, 5}, {0, 512, 3}, {0, 512, 3}});
  // A detector is quicker without the last three blocks, and no worse.
  add_bottlenecks(net, 3, 96, 128, std::span(kFourthStage).first(classes ? 6 : 3));
  features[32] = net.last();
  if (classes) {
    plain("blocks.4.0", 960, 1, 1);
    net.add(nn::Avgpool());
    convolve(net, "conv_head", "norm_head", 1280, 1, 1, true);
    net.linear(*classes, "classifier");
    net.add(nn::Softmax());
  }
  return features;
}

Features add_resnet18(LayerStack& net, int deepest, std::optional<int> classes) {
  return add_resnet(net, deepest, classes, {2, 2, 2, 2}, false);
}

Features add_resnet50(LayerStack& net, int deepest, std::optional<int> classes) {
  return add_resnet(net, deepest, classes, {3, 4, 6, 3}, true);
}

bool holds_classifier(const Safetensors& file, const Backbone& backbone) {
  const auto convolutions =
      std::ranges::count_if(file.entries(), [](const auto& entry) { return entry.second.shape.size() == 4; });
  std::vector<Layer> layers = imagenet_classifier(backbone).layers;
  std::erase_if(layers, [](const Layer& layer) { return layer.norm_name.empty(); });
  const auto is_held = [&](const Layer& layer) { return file.entries().contains(layer.name + ".weight"); };
  return convolutions == std::ssize(layers) && std::ranges::all_of(layers, is_held);
}

ModelSpec imagenet_classifier(const Backbone& backbone) {
  LayerStack net;
  backbone.add_to(net, kDeepestStride, kImagenetClasses);
  // The recipe is for fine-tuning it.
  return {.source = backbone.name,
          .input = {3, 224, 224},
          .preprocessing = {Fitting::centre_crop},
          .layers = std::move(net.layers),
          .recipe = {.sequences = 16,
                     .optimiser = {.method = Optimiser::Method::adamw, .decay = 0.05f},
                     .augmentation = {.max_crop = {2, 320}},
                     .frozen_layers = 1}};
}

int load_classifier(const Backbone& backbone, const Safetensors& file, const Network& network,
                    std::span<float> parameters, bool with_classes) {
  constexpr int kLeastStride = 16;
  const Network whole = build_network(imagenet_classifier(backbone), network.input_size());
  int count = common_layers(network, whole);
  if (!with_classes) count = std::min(count, whole.graph.parameters().back().layer);
  if (LayerStack stages; count <= backbone.add_to(stages, kLeastStride, {}).at(kLeastStride)) {
    fail(
        "{}: does not start with the layers of {}, from which it differs at layer {}; `darkling new small --backbone "
        "{}` writes a cfg that does",
        network.source, backbone.name, count, backbone.name);
  }
  for (const ParameterTensor& tensor : network.graph.parameters()) {
    if (tensor.layer >= count) break;
    const std::string name = whole.name_of(tensor);
    const std::vector<float> values = tensor.layer > 0 ? file.read(name) : standardisation(tensor.role);
    if (std::ssize(values) != tensor.size)
      fail("{}: {} has {} values, but {} has {} there", file.path(), name, values.size(), backbone.name, tensor.size);
    if (tensor.role == ParameterTensor::Role::variance && std::ranges::min(values) < 0)
      fail("{}: {} is negative, so the file is damaged", file.path(), name);
    std::ranges::copy(values, tensor.in(parameters).begin());
  }
  return count;
}

}  // namespace darkling

#include "zoo/backbones.hpp"

#include <algorithm>
#include <array>

#include "tasks/registry.hpp"

namespace darkling {
namespace {

constexpr int kImagenetClasses = 1000;
constexpr int kDeepestStride = 32;

class BackboneWriter {
 public:
  /// Layer 0 standardises the picture. It is a layer of its own because padding is zero after it, not before.
  explicit BackboneWriter(LayerWriter& writer) : writer_(writer) { writer.add("batchnorm"); }

  int convolve(const std::string& name, const std::string& norm, int filters, int size, int stride, bool relu,
               bool depthwise = false) {
    const int layer = writer_.add(
        "convolutional",
        fmt::format("batch_normalize=1 filters={} {} size={} stride={} pad=1 activation={}", filters,
                    depthwise ? fmt::format("groups={}", filters) : "", size, stride, relu ? "relu" : "linear"));
    layers_.names[layer] = {name, norm};
    return layer;
  }

  void classify(const std::string& name, int classes) {
    layers_.names[writer_.add("connected", fmt::format("output={} activation=linear", classes))] = {name, ""};
    writer_.add("softmax");
  }

  int last() const { return writer_.count() - 1; }
  void end_stage(int stride) { layers_.features[stride] = last(); }
  BackboneLayers layers() && { return std::move(layers_); }

 private:
  LayerWriter& writer_;
  BackboneLayers layers_;
};

/// MobileNetV4's universal inverted bottleneck. A depthwise size of 0 leaves that convolution out.
struct Bottleneck {
  int size_before;
  int expanded;
  int size_within;
};

void write_bottlenecks(LayerWriter& writer, BackboneWriter& backbone, int stage, int in, int out,
                       std::span<const Bottleneck> blocks) {
  for (int index = 0; const Bottleneck& block : blocks) {
    const auto convolve = [&](std::string_view part, int filters, int size, int stride, bool relu) {
      const std::string name = fmt::format("blocks.{}.{}.{}", stage, index, part);
      backbone.convolve(name + ".conv", name + ".bn", filters, size, stride, relu, size > 1);
    };
    const int entry = backbone.last();
    if (block.size_before > 0) convolve("dw_start", index == 0 ? in : out, block.size_before, 1, false);
    convolve("pw_exp", block.expanded, 1, 1, true);
    if (block.size_within > 0) convolve("dw_mid", block.expanded, block.size_within, index == 0 ? 2 : 1, true);
    convolve("pw_proj", out, 1, 1, false);
    if (index++ > 0) writer.add("shortcut", fmt::format("from={} activation=linear", entry));
  }
}

BackboneLayers write_mobilenet_v4(LayerWriter& writer, int deepest, std::optional<int> classes) {
  BackboneWriter backbone(writer);
  const auto plain = [&](const std::string& block, int filters, int size, int stride) {
    backbone.convolve(block + ".conv", block + ".bn1", filters, size, stride, true);
  };
  backbone.convolve("conv_stem", "bn1", 32, 3, 2, true);
  plain("blocks.0.0", 32, 3, 2);
  plain("blocks.0.1", 32, 1, 1);
  backbone.end_stage(4);
  plain("blocks.1.0", 96, 3, 2);
  plain("blocks.1.1", 64, 1, 1);
  backbone.end_stage(8);
  constexpr auto kThirdStage =
      std::to_array<Bottleneck>({{5, 192, 5}, {0, 192, 3}, {0, 192, 3}, {0, 192, 3}, {0, 192, 3}, {3, 384, 0}});
  write_bottlenecks(writer, backbone, 2, 64, 96, kThirdStage);
  backbone.end_stage(16);
  if (deepest < kDeepestStride) return std::move(backbone).layers();
  constexpr auto kFourthStage =
      std::to_array<Bottleneck>({{3, 576, 3}, {5, 512, 5}, {0, 512, 5}, {0, 384, 5}, {0, 512, 3}, {0, 512, 3}});
  // A detector is quicker without the last three blocks, and no worse.
  write_bottlenecks(writer, backbone, 3, 96, 128, std::span(kFourthStage).first(classes ? 6 : 3));
  backbone.end_stage(32);
  if (classes) {
    plain("blocks.4.0", 960, 1, 1);
    writer.add("avgpool");
    backbone.convolve("conv_head", "norm_head", 1280, 1, 1, true);
    backbone.classify("classifier", *classes);
  }
  return std::move(backbone).layers();
}

void write_residual_block(LayerWriter& writer, BackboneWriter& backbone, const std::string& name, int width, int stride,
                          bool is_bottleneck, bool changes_shape) {
  int other = backbone.last();
  const auto convolve = [&](int number, int filters, int size, int step, bool relu) {
    return backbone.convolve(fmt::format("{}.conv{}", name, number), fmt::format("{}.bn{}", name, number), filters,
                             size, step, relu);
  };
  const int out = is_bottleneck ? 4 * width : width;
  if (is_bottleneck) convolve(1, width, 1, 1, true);
  convolve(is_bottleneck ? 2 : 1, width, 3, stride, true);
  const int branch = is_bottleneck ? convolve(3, out, 1, 1, false) : convolve(2, out, 3, 1, false);
  if (changes_shape) {
    writer.route({std::exchange(other, branch)});
    backbone.convolve(name + ".downsample.0", name + ".downsample.1", out, 1, stride, false);
  }
  writer.add("shortcut", fmt::format("from={} activation=relu", other));
}

template <bool kBottlenecks, int... kBlocks>
BackboneLayers write_resnet(LayerWriter& writer, int deepest, std::optional<int> classes) {
  BackboneWriter backbone(writer);
  backbone.convolve("conv1", "bn1", 64, 7, 2, true);
  writer.maxpool(3, 2);
  for (int stage = 0; const int blocks : {kBlocks...}) {
    if (4 << stage > deepest) break;
    for (int i = 0; i < blocks; ++i) {
      write_residual_block(writer, backbone, fmt::format("layer{}.{}", stage + 1, i), 64 << stage,
                           i == 0 && stage > 0 ? 2 : 1, kBottlenecks, i == 0 && (stage > 0 || kBottlenecks));
    }
    backbone.end_stage(4 << stage++);
  }
  if (classes) {
    writer.add("avgpool");
    backbone.classify("fc", *classes);
  }
  return std::move(backbone).layers();
}

constexpr auto kBackbones = std::to_array<Backbone>({
    {"mobilenetv4", "timm/mobilenetv4_conv_small.e2400_r224_in1k", 15'223'016,
     "7a7102ec18f62bbfb555b6fe829bbb5af749516b84174926c29ffdfdfc03aec4", write_mobilenet_v4},
    {"resnet18", "timm/resnet18.a1_in1k", 46'807'446,
     "80c49dee3da4822c009c5a7fe591e9223c5a2cfcf95a4067ca4dfb5a7b89c612", write_resnet<false, 2, 2, 2, 2>},
    {"resnet50", "timm/resnet50.a1_in1k", 102'469'840,
     "773525d5821de224f8f30c33377b7a795d7863e08522698200d3217d3f2a41bb", write_resnet<true, 3, 4, 6, 3>},
});

BackboneLayers whole_classifier(const Backbone& backbone) {
  LayerWriter unused;
  return backbone.write(unused, kDeepestStride, kImagenetClasses);
}

std::string name_in_file(const BackboneLayers::Names& names, ParameterTensor::Role role) {
  using enum ParameterTensor::Role;
  if (role == weights) return names.convolution + ".weight";
  if (role == bias) return (names.norm.empty() ? names.convolution : names.norm) + ".bias";
  return names.norm + (role == scale ? ".weight" : role == mean ? ".running_mean" : ".running_var");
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

/// How many layers at the start of two networks are the same.
int common_layers(const Network& a, const Network& b) {
  int count = 0;
  for (; count < std::ssize(a.layers) && count < std::ssize(b.layers); ++count) {
    const Layer& one = a.layers[count];
    const Layer& other = b.layers[count];
    if (one.type != other.type || one.summary != other.summary ||
        a.graph[one.output].shape.channels != b.graph[other.output].shape.channels)
      break;
  }
  return count;
}

}  // namespace

std::span<const Backbone> all_backbones() { return kBackbones; }

const Backbone* find_backbone(std::string_view name) {
  if (name.starts_with("timm/")) name.remove_prefix(5);
  for (const Backbone& backbone : kBackbones) {
    const std::string_view tagged = backbone.repository.substr(5);
    if (name == backbone.name || name == tagged || name == tagged.substr(0, tagged.find('.'))) return &backbone;
  }
  return nullptr;
}

const Backbone& identify_backbone(const Safetensors& file) {
  const auto convolutions =
      std::ranges::count_if(file.entries(), [](const auto& entry) { return entry.second.shape.size() == 4; });
  for (const Backbone& backbone : kBackbones) {
    auto names = whole_classifier(backbone).names;
    names.erase(std::prev(names.end()));
    const auto is_held = [&](const auto& layer) {
      return file.entries().contains(layer.second.convolution + ".weight");
    };
    if (convolutions == std::ssize(names) && std::ranges::all_of(names, is_held)) return backbone;
  }
  fail(
      "{}: holds a network of {} convolutions that Darkling does not know; expected timm's mobilenetv4_conv_small, "
      "resnet18 or resnet50",
      file.path(), convolutions);
}

std::string imagenet_cfg(const Backbone& backbone) {
  LayerWriter writer;
  backbone.write(writer, kDeepestStride, kImagenetClasses);
  return "[net]\nwidth=224\nheight=224\nchannels=3\nfreeze=1\nbatch=16\nadamw=1\nlearning_rate=0.001\ndecay=0.05\nmax_"
         "crop=320\n" +
         std::move(writer).text();
}

int load_backbone(const Backbone& backbone, const Safetensors& file, const Network& network,
                  std::span<float> parameters, bool with_classes) {
  const BackboneLayers layers = whole_classifier(backbone);
  int count = common_layers(network, build_network(parse_cfg(imagenet_cfg(backbone), backbone.name)));
  if (!with_classes) count = std::min(count, layers.names.rbegin()->first);
  if (count <= layers.features.at(16)) {
    fail(
        "{}: does not start with the layers of {}, from which it differs at layer {}; `darkling new small --backbone "
        "{}` writes a cfg that does",
        network.source, backbone.name, count, backbone.name);
  }
  for (const ParameterTensor& tensor : network.graph.parameters()) {
    if (tensor.layer >= count) break;
    const std::string name = tensor.layer > 0 ? name_in_file(layers.names.at(tensor.layer), tensor.role) : "";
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

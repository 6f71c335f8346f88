#include "zoo/backbones.hpp"

#include <fmt/ranges.h>

#include "base/error.hpp"
#include "zoo/timm.hpp"

namespace darkling {
namespace {

// YOLOX's checksums and sizes are those that other projects record.
constexpr auto kBackbones = std::to_array<Backbone>({
    {"mobilenetv4", "timm/mobilenetv4_conv_small.e2400_r224_in1k", "331fb803779522b685cf942e15f914fb6741c1eb",
     15'223'016, "7a7102ec18f62bbfb555b6fe829bbb5af749516b84174926c29ffdfdfc03aec4", add_mobilenet_v4},
    {"resnet18", "timm/resnet18.a1_in1k", "491b427b45c94c7fb0e78b5474cc919aff584bbf", 46'807'446,
     "80c49dee3da4822c009c5a7fe591e9223c5a2cfcf95a4067ca4dfb5a7b89c612", add_resnet18},
    {"resnet50", "timm/resnet50.a1_in1k", "767268603ca0cb0bfe326fa87277f19c419566ef", 102'469'840,
     "773525d5821de224f8f30c33377b7a795d7863e08522698200d3217d3f2a41bb", add_resnet50},
    {"yolox-nano", "https://github.com/Megvii-BaseDetection/YOLOX/releases/download/0.1.1rc0/yolox_nano.onnx", "",
     3'659'407, "c789161ed43c8269fcd4e67c67eeeb4e80c622da2eb296a20bc6007bd18a0b7d", nullptr, YoloxSize{16, true}},
    {"yolox-tiny", "https://github.com/Megvii-BaseDetection/YOLOX/releases/download/0.1.1rc0/yolox_tiny.onnx", "",
     20'219'662, "427cc366d34e27ff7a03e2899b5e3671425c262ea2291f88bb942bc1cc70b0f7", nullptr, YoloxSize{24, false}},
    {"yolox-s", "https://github.com/Megvii-BaseDetection/YOLOX/releases/download/0.1.1rc0/yolox_s.onnx", "", 35'858'002,
     "c5c2d13e59ae883e6af3b45daea64af4833a4951c92d116ec270d9ddbe998063", nullptr, YoloxSize{32, false}},
});

}  // namespace

std::span<const Backbone> all_backbones() { return kBackbones; }

const Backbone* find_backbone(std::string_view name) {
  constexpr std::string_view kOwner = "timm/";
  if (name.starts_with(kOwner)) name.remove_prefix(kOwner.size());
  for (const Backbone& backbone : kBackbones) {
    const std::string_view tagged = backbone.yolox ? backbone.name : backbone.origin.substr(kOwner.size());
    if (name == backbone.name || name == tagged || name == tagged.substr(0, tagged.find('.'))) return &backbone;
  }
  return nullptr;
}

const Backbone& identify_backbone(const std::filesystem::path& file) {
  if (extension_of(file) == ".onnx") {
    const std::optional<YoloxSize> size = find_yolox_size(file);
    for (const Backbone& backbone : kBackbones) {
      if (size && backbone.yolox == size) return backbone;
    }
    fail("{}: is no YOLOX nano, tiny or s, which are the ONNX files that a training can start from", file);
  }
  const Safetensors tensors(file);
  for (const Backbone& backbone : kBackbones) {
    if (!backbone.yolox && holds_classifier(tensors, backbone)) return backbone;
  }
  fail(
      "{}: holds a network of {} tensors that Darkling does not know; expected timm's mobilenetv4_conv_small, "
      "resnet18 or resnet50",
      file, tensors.entries().size());
}

std::string load_backbone(const Backbone& backbone, const std::filesystem::path& file, const Network& network,
                          std::span<float> parameters) {
  if (!backbone.yolox)
    return fmt::format("layers 0 to {} start from {}, in {}",
                       load_classifier(backbone, Safetensors(file), network, parameters) - 1, backbone.name, file);
  const std::vector<std::string> known = load_yolox(file, network, parameters);
  return fmt::format("the backbone, neck and head start from {}, in {}{}", backbone.name, file,
                     known.empty() ? "" : fmt::format("; it knows these classes already: {}", fmt::join(known, ", ")));
}

}  // namespace darkling

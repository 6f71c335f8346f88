#include "formats/darknet/cfg.hpp"

#include <array>

#include "base/text.hpp"
#include "formats/darknet/cfg_builder.hpp"
#include "formats/darknet/cfg_recipe.hpp"

namespace darkling {
namespace {

constexpr auto kSectionTypes = std::to_array<SectionType>({
    {"convolutional", "conv", read_convolutional},
    {"connected", "conn", read_connected},
    {"maxpool", "max", read_maxpool},
    {"avgpool", "avg", read_avgpool},
    {"route", "", read_route},
    {"shortcut", "", read_shortcut},
    {"scale_channels", "", read_scale_channels},
    {"sam", "", read_sam},
    {"upsample", "", read_upsample},
    {"dropout", "", read_dropout},
    {"crop", "", read_crop},
    {"activation", "", read_activation},
    {"batchnorm", "", read_batchnorm},
    {"conv_lstm", "", read_conv_lstm},
    {"crnn", "", read_crnn},
    {"deconvolutional", "deconv", read_deconvolutional},
    {"empty", "silence", read_empty},
    {"gru", "", read_gru},
    {"history", "", nullptr},
    {"implicit", "", read_implicit},
    {"iseg", "", nullptr},
    {"l2norm", "", read_l2norm},
    {"local", "", read_local},
    {"local_avgpool", "local_avg", read_local_avgpool},
    {"lstm", "", read_lstm},
    {"normalization", "lrn", read_normalization},
    {"reorg", "", read_reorg},
    {"reorg3d", "", read_reorg3d},
    {"rnn", "", read_rnn},

});

SectionType type_of(const Section& section, SectionTypes heads) {
  std::vector<SectionType> types(kSectionTypes.begin(), kSectionTypes.end());
  types.insert(types.end(), heads.begin(), heads.end());
  std::vector<std::string> names;
  for (const SectionType& type : types) {
    if (section.name() == type.name || (section.name() == type.alias && !type.alias.empty())) {
      if (type.read == nullptr) section.reject("", "layers are not supported");
      return type;
    }
    names.emplace_back(type.name);
  }
  const auto nearest = nearest_word(section.name(), names);
  section.reject("", "is not a kind of layer{}", nearest ? fmt::format("; did you mean [{}]?", *nearest) : "");
}

Shape read_input_shape(Section& net, std::optional<Size> size) {
  const Bounds side = {0, kLongestSide};
  Shape shape = {net.integer("channels", 0, kChannelCount.with_zero()), net.integer("height", 0, side),
                 net.integer("width", 0, side)};
  const int inputs = net.integer("inputs", 0, kChannelCount.with_zero());
  if (size) {
    if (std::min(size->width, size->height) < 1 || std::max(size->width, size->height) > kLongestSide) {
      fail("the size {}x{} is out of range; each side must be from 1 to {}", size->width, size->height, kLongestSide);
    }
    shape = {shape.channels, size->height, size->width};
  }
  if (shape.size() == 0 && inputs == 0)
    net.reject("", "needs the keys width, height and channels, or inputs, in lower case");
  if (shape.size() > kLargestTensor) net.reject("", "has an input of {}, over the limit of 2^31 values", shape.text());
  return shape.size() > 0 ? shape : Shape{inputs, 1, 1};
}

Network build_layers(const CfgFile& cfg, SectionTypes heads, std::optional<Size> size, const MessageHandler& warn,
                     bool unrolled = false) {
  std::vector<Section> sections = cfg.sections;
  Section& net = sections.front();
  Network network = {.source = cfg.path, .graph = Graph(read_input_shape(net, size))};
  read_recipe(net, network);
  net.report_unused(warn);
  BuildContext context = {.time_steps = unrolled ? network.recipe.time_steps : 1};
  const std::span layers = std::span(sections).subspan(1);
  for (Section& section : layers) {
    const SectionType type = type_of(section, heads);
    network.layers.push_back({.type = std::string(type.name), .line = section.line()});
    read_common_keys(section, network);
    NetworkBuilder builder(network, layers, context, warn);
    network.layers.back().output = type.read(builder);
    section.report_unused(warn);
  }
  return network;
}

/// The nearest sides below and above at which the maps of every route agree, as advice. Empty if this side is not at
/// fault.
std::string advise_on_side(const CfgFile& cfg, SectionTypes heads, Size size, int Size::*side, std::string_view name) {
  constexpr int kFarthest = 128;
  constexpr int kGrain = 32;
  const auto works = [&](int length) {
    try {
      // A square, so that the other side cannot be what fails.
      build_layers(cfg, heads, Size{length, length}, {});
      return true;
    } catch (const Error&) {
      return false;
    }
  };
  if (works(size.*side)) return "";
  std::vector<std::string> lengths;
  for (const int direction : {-1, 1}) {
    int length = size.*side / kGrain * kGrain + (direction > 0 ? kGrain : 0);
    while (std::abs(length - size.*side) <= kFarthest && !works(length)) length += kGrain * direction;
    if (std::abs(length - size.*side) <= kFarthest) lengths.push_back(std::to_string(length));
  }
  if (lengths.empty()) return "";
  return fmt::format("; {0}={1} does not fit this network, and the nearest multiples of 32 that do are {2}", name,
                     size.*side, join(lengths, " and "));
}

}  // namespace

Network read_network(const CfgFile& cfg, SectionTypes heads, std::optional<Size> size, const MessageHandler& warn) {
  try {
    return build_layers(cfg, heads, size, warn);
  } catch (const MismatchedMaps& error) {
    Section net = cfg.sections.front();
    const Shape input = read_input_shape(net, size);
    const Size actual = {input.width, input.height};
    fail("{}{}{}", error.what(), advise_on_side(cfg, heads, actual, &Size::width, "width"),
         advise_on_side(cfg, heads, actual, &Size::height, "height"));
  }
}

Network read_unrolled_network(const CfgFile& cfg, SectionTypes heads, Size size) {
  return build_layers(cfg, heads, size, {}, true);
}

std::optional<Network> try_read_network(const CfgFile& cfg, SectionTypes heads, std::vector<std::string>& faults,
                                        const MessageHandler& warn) {
  constexpr int kMostFaults = 50;
  // A faulty key is dropped and the cfg tried again. Its default may change shapes, so from then on a complaint about
  // shapes would only be an echo, and just the faults within a single key are reported.
  CfgFile patched = cfg;
  std::vector<std::string> warnings;
  bool shapes_hold = true;
  for (int attempt = 0; attempt < kMostFaults; ++attempt) {
    warnings.clear();
    try {
      Network network =
          read_network(patched, heads, {}, [&](const std::string& warning) { warnings.push_back(warning); });
      for (const std::string& warning : warnings) log_warning(warn, "{}", warning);
      return attempt == 0 ? std::optional(std::move(network)) : std::nullopt;
    } catch (const CfgFault& fault) {
      if (shapes_hold || fault.is_local) faults.emplace_back(fault.what());
      shapes_hold = shapes_hold && (fault.mended || fault.key == "activation");
      const auto section = std::ranges::find(patched.sections, fault.section_line, &Section::line);
      if (!section->replace(fault.key, fault.mended)) break;
    } catch (const Error& error) {
      if (shapes_hold) faults.emplace_back(error.what());
      break;
    }
  }
  for (const std::string& warning : warnings) log_warning(warn, "{}", warning);
  return std::nullopt;
}

}  // namespace darkling

// From the sections of a cfg to a ModelSpec.
#include "base/text.hpp"
#include "formats/darknet/cfg.hpp"
#include "formats/darknet/cfg_keys.hpp"
#include "model/builder.hpp"

namespace darkling {
namespace {

constexpr std::size_t kMostFaults = 50;

/// A layer of each type, with its defaults.
template <class... Types>
std::vector<Layer> blank_layers(const std::variant<Types...>* /*any*/) {
  return {Layer{Types()}...};
}

std::optional<Layer> find_layer_type(std::span<const Layer> blanks, std::string_view name, Keys& keys) {
  static const std::map<std::string_view, std::string_view> kAliases = {
      {"conv", "convolutional"}, {"conn", "connected"}, {"deconv", "deconvolutional"},
      {"max", "maxpool"},        {"avg", "avgpool"},    {"local_avg", "local_avgpool"},
      {"lrn", "normalization"},  {"silence", "empty"},  {"soft", "softmax"}};
  if (kAliases.contains(name)) name = kAliases.at(name);
  if (const auto found = std::ranges::find(blanks, name, &Layer::type); found != blanks.end()) return *found;
  std::vector<std::string> names;
  for (const Layer& blank : blanks) names.emplace_back(blank.type());
  const auto nearest = nearest_word(name, names);
  keys.reject("", name == "history" || name == "iseg"
                      ? "layers are not supported"
                      : "is not a kind of layer" + (nearest ? fmt::format("; did you mean [{}]?", *nearest) : ""));
  return std::nullopt;
}

ModelSpec read_sections(std::string text, const std::filesystem::path& path, const MessageHandler& warn,
                        std::vector<CfgFault>& faults) {
  std::vector<CfgSection> sections = split_sections(text, path, warn);
  ModelSpec model = {path};
  const CfgReading reading = {model, warn, faults};
  Keys net(sections.front(), -1, reading);
  list_keys(net, model);
  net.report_unused();
  model.origin = std::move(net.origin);

  const std::vector<Layer> blanks = blank_layers(static_cast<const LayerOp*>(nullptr));
  for (const CfgSection& section : std::span(sections).subspan(1)) {
    if (faults.size() >= kMostFaults) break;
    Keys keys(section, static_cast<int>(model.layers.size()), reading);
    std::optional<Layer> layer = find_layer_type(blanks, section.name, keys);
    if (layer) {
      list_keys(keys, *layer);
      keys.report_unused();
    }
    model.layers.push_back(std::move(layer).value_or(Layer()));
    model.layers.back().origin = std::move(keys.origin);
  }
  // Darknet shows a classifier the middle of a picture, whatever its cfg says.
  if (std::ranges::none_of(model.layers, &Layer::finds_objects)) model.preprocessing.fit = Fitting::centre_crop;
  model.document = std::make_shared<CfgDocument>(CfgDocument{std::move(text), std::move(sections), model});
  return model;
}

}  // namespace

ModelSpec read_cfg(const std::filesystem::path& path, const MessageHandler& warn) {
  return parse_cfg(read_cfg_text(path), path, warn);
}

ModelSpec parse_cfg(std::string text, const std::filesystem::path& path, const MessageHandler& warn) {
  std::vector<CfgFault> faults;
  ModelSpec model = read_sections(std::move(text), path, warn, faults);
  if (!faults.empty()) throw Error(faults.front().text);
  return model;
}

std::optional<Network> check_cfg(const std::filesystem::path& path, std::optional<Size> size,
                                 std::vector<std::string>& faults, const MessageHandler& warn) {
  std::vector<CfgFault> found;
  std::optional<Network> network;
  try {
    ModelSpec model = read_sections(read_cfg_text(path), path, warn, found);
    // A faulty key may change shapes, so any complaint about those of the later layers would only be an echo.
    const auto first = std::ranges::find_if(found, [](const CfgFault& fault) { return fault.key != "activation"; });
    if (first != found.end()) model.layers.resize(std::max(first->layer, 0));
    while (!network && !model.layers.empty() && found.size() < kMostFaults) {
      try {
        network = build_network(model, size);
      } catch (const WrongFilters& fault) {
        found.push_back({fault.what(), fault.layer, {}});
        if (fault.needed > static_cast<Index>(kChannelCount.high)) break;
        std::get<nn::Convolutional>(model.layers[fault.layer].op).filters = static_cast<int>(fault.needed);
      }
    }
  } catch (const Error& error) {
    found.push_back({error.what(), std::numeric_limits<int>::max(), {}});
  }
  std::ranges::stable_sort(found, {}, &CfgFault::layer);
  for (CfgFault& fault : found) faults.push_back(std::move(fault.text));
  return found.empty() ? std::move(network) : std::nullopt;
}

}  // namespace darkling

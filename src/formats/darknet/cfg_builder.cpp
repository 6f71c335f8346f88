#include "formats/darknet/cfg_builder.hpp"

#include <utility>

#include "formats/darknet/class_files.hpp"
#include "platform/files.hpp"

namespace darkling {

ValueId NetworkBuilder::output_of(int layer) const {
  for (const Head* head : network.detection_heads()) {
    if (head->layer != layer) continue;
    section.reject("", "reads the output of the [{}] at line {}, which is not supported; route to an earlier layer",
                   network.layers[layer].type, network.layers[layer].line);
  }
  return network.layers[layer].output;
}

std::vector<int> NetworkBuilder::references(std::string_view key) const {
  std::vector<int> layers = section.integers(key);
  if (layers.empty()) section.reject(key, "is missing; it lists earlier layers, such as {}=-2", key);
  if (section.word(key, "").ends_with(',')) {
    section.reject(key, "ends in a comma, which Darknet reads as layer 0; remove it or write the 0");
  }
  for (int& layer : layers) {
    if (layer >= index() || layer < -index()) {
      section.reject(key, "refers to {}, but this is layer {}: only 0 to {}, or -1 to {}, come before it", layer,
                     index(), index() - 1, -index());
    }
    if (layer < 0) layer += index();
  }
  return layers;
}

int NetworkBuilder::reference(std::string_view key) const {
  const std::vector<int> layers = references(key);
  if (layers.size() != 1) section.reject(key, "lists {} layers, but takes one", layers.size());
  return layers.front();
}

bool NetworkBuilder::is_referred_to() const {
  if (!context.referred_to) {
    context.referred_to.emplace();
    for (int later = index(); later < std::ssize(sections_); ++later) {
      Section copy = sections_[later];
      for (const int layer : copy.integers(copy.has("layers") ? "layers" : "from"))
        context.referred_to->insert(layer < 0 ? layer + later : layer);
    }
  }
  return context.referred_to->contains(index());
}

std::optional<std::filesystem::path> NetworkBuilder::attach(std::string_view key) {
  if (!section.has(key)) return std::nullopt;
  const std::filesystem::path written = section.word(key, "");
  const std::filesystem::path folder = network.source.parent_path();
  // A run's folder has its copy directly beside the cfg, and Darknet's own tree has cfg/ beside data/.
  for (const std::filesystem::path& path :
       {written, folder / written, folder / written.filename(), folder / ".." / written}) {
    if (is_file(path)) return network.attachments.emplace_back(path);
  }
  section.reject(key, "is neither in the working folder nor beside this cfg");
}

std::shared_ptr<const Tree> NetworkBuilder::read_tree(Index classes) {
  const auto file = attach("tree");
  if (!file) return nullptr;
  network.tree = std::make_shared<const Tree>(darkling::read_tree(*file));
  if (network.tree->size() != classes)
    section.reject("tree", "has {} classes, but the layer has {}", network.tree->size(), classes);
  return network.tree;
}

void NetworkBuilder::require_usable(Shape from, Shape to) const {
  if (to.area() == 0) section.reject("", "leaves nothing of its {} input; a larger input is needed", from.text());
  if (std::max(to.width, to.height) > kLongestSide || to.size() > kLargestTensor) {
    section.reject("", "gives an output of {}, over the limit of {} a side and 2^31 values", to.text(), kLongestSide);
  }
}

Shape NetworkBuilder::flat(double size) const {
  if (size > kLargestTensor) section.reject("", "needs a tensor of {:.0f} values, over the limit of 2^31", size);
  return {static_cast<int>(size), 1, 1};
}

ValueId NetworkBuilder::add(const Op& op, std::vector<ValueId> inputs) {
  if (network.graph.size() == kMostNodes)
    section.reject("", "takes the network over the limit of 2^20 operations; use fewer time_steps");
  const Shape from = inputs.empty() ? Shape() : shape(inputs.front());
  const ValueId value = network.graph.add(op, std::move(inputs), index());
  require_usable(from, shape(value));
  return value;
}

ParameterId NetworkBuilder::add_parameter(ParameterTensor tensor) {
  if (tensor.size > kLargestTensor)
    section.reject("", "has {} weights, over the limit of 2^31 for one layer", tensor.size);
  tensor.layer = index();
  return network.graph.add_parameter(tensor);
}

Activation NetworkBuilder::read_activation(std::string_view key, std::string_view otherwise) const {
  const auto function = find_activation(section.word(key, otherwise));
  if (!function) section.reject_word(key, activation_names());
  return *function;
}

ValueId NetworkBuilder::activate(ValueId value, std::string_view otherwise) {
  using enum ChannelNorm::Term;
  const std::string name = section.word("activation", otherwise);
  if (name != "linear") layer().summary += (layer().summary.empty() ? "" : ", ") + name;
  if (name == "normalize_channels") return add(ChannelNorm{floored, kShareEpsilon}, {value});
  if (name == "normalize_channels_softmax") return add(ChannelNorm{exponential, kShareEpsilon}, {value});
  if (name == "normalize_channels_softmax_maxval") return add(ChannelNorm{shifted_exponential, kShareEpsilon}, {value});
  return activate(value, read_activation("activation", otherwise));
}

void NetworkBuilder::declare_classes(int classes, ClassLayout layout) {
  Head& head = network.heads.back();
  for (const Head* earlier : network.detection_heads()) {
    const Layer& other = network.layers[earlier->layer];
    if (earlier->task != head.task)
      section.reject("", "cannot share a network with the [{}] at line {}", other.type, other.line);
    if (earlier->classes != classes) {
      section.reject("classes", "differs from the {} classes of the head at line {}; all heads must agree",
                     earlier->classes, other.line);
    }
  }
  head.classes = classes;
  head.class_layout = layout;
  layer().summary = fmt::format("{} classes", classes);
}

// The usual cause is a class count changed in one place only, so the message points at the convolution.
void NetworkBuilder::require_channels(int source, Index needed, std::string_view reason) const {
  const int found = shape(source < 0 ? Graph::kInput : output_of(source)).channels;
  if (found == needed) return;
  if (source >= 0 && network.layers[source].type == "convolutional") {
    const Section& convolution = section_of(source);
    throw CfgFault(fmt::format("{} does not fit the [{}] at line {}, which needs filters={}",
                               convolution.locate("filters"), layer().type, layer().line, reason),
                   convolution.line(), "filters", false, needed);
  }
  section.reject("", "receives {} channels, but needs {}", found, reason);
}

void NetworkBuilder::refuse_in_training(std::initializer_list<std::string_view> keys) {
  if (const auto key = section.first_enabled(keys)) {
    network.training_obstacles.push_back(section.locate(*key) + " is not supported in training");
  }
}

void read_strides(Section& section, Window& window) {
  const int stride = section.integer("stride", 1, kWindowSide);
  const auto along = [&](std::string_view key) {
    const int own = section.integer(key, 0, {-1, kWindowSide.high});
    return own < 1 ? stride : own;
  };
  window.x.stride = along("stride_x");
  window.y.stride = along("stride_y");
}

std::optional<AveragePool> read_antialiasing(Section& section, Window& window) {
  const int kind = section.integer("antialiasing", 0);
  if (kind == 0) return std::nullopt;
  const auto taking_stride = [&](Slide& slide) {
    const int stride = std::exchange(slide.stride, 1);
    return kind == 2 ? Slide{2, stride} : Slide{3, stride, 1, 1, 1};
  };
  return AveragePool{{taking_stride(window.y), taking_stride(window.x)}, kind != 2};
}

}  // namespace darkling

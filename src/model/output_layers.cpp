// The heads: which tensors each reads, and whether those fit.
#include <numeric>

#include "model/builder.hpp"

namespace darkling {
namespace {

OutputLayer& add_head(NetworkBuilder& builder, std::vector<HeadTensor> tensors) {
  return builder.network.heads.emplace_back(OutputLayer{builder.index(), std::move(tensors), builder.layer().op});
}

/// Adds the layer as a head on `reads`, whose gradient enters at `trains`.
OutputLayer& add_head(NetworkBuilder& builder, ValueId reads, ValueId trains) {
  return add_head(builder, {{builder.index(), reads, trains}});
}

/// Makes the latest head one that finds objects. All such heads must agree.
void declare_classes(NetworkBuilder& builder, int classes, ClassLayout layout) {
  for (const OutputLayer* earlier : builder.network.detection_heads()) {
    const Layer& other = builder.network.layers[earlier->layer];
    if (earlier->as<nn::Boxes>() != nullptr)
      builder.reject("", "cannot share a network with the [{}] at line {}", other.type(), other.origin.line);
    if (earlier->classes != classes)
      builder.reject("classes", "differs from the {} classes of the head at line {}; all heads must agree",
                     earlier->classes, other.origin.line);
  }
  builder.network.heads.back().classes = classes;
  builder.network.heads.back().class_layout = layout;
  builder.summary() = fmt::format("{} classes", classes);
}

/// The usual cause is a class count changed in one place only, so the message points at the convolution.
void require_channels(const NetworkBuilder& builder, int source, Index needed, std::string_view formula) {
  const int found = builder.shape(source < 0 ? Graph::kInput : builder.output_of(source)).channels;
  if (found == needed) return;
  const std::vector<Layer>& layers = builder.network.layers;
  if (source < 0 || !std::holds_alternative<nn::Convolutional>(layers[source].op))
    builder.reject("", "receives {} channels, but needs {} = {}", found, needed, formula);
  const Layer& head = builder.layer();
  throw WrongFilters(
      fmt::format("{} does not fit the [{}] at line {}, which needs filters={} = {}",
                  layers[source].origin.locate("filters"), head.type(), head.origin.line, needed, formula),
      source, needed);
}

void use_tree(NetworkBuilder& builder, const std::shared_ptr<const Tree>& tree, Index classes) {
  if (!tree) return;
  if (tree->size() != classes) builder.reject("tree", "has {} classes, but the layer has {}", tree->size(), classes);
  builder.network.tree = tree;
}

ValueId add_darknet_head(NetworkBuilder& builder, const nn::DarknetHead& head, ClassLayout layout) {
  add_head(builder, builder.input(), builder.input());
  declare_classes(builder, head.classes, layout);
  if (head.class_map.content) builder.network.class_map = *head.class_map.content;
  builder.network.jitter = head.jitter;
  return builder.input();
}

ValueId add_anchored_head(NetworkBuilder& builder, const nn::DarknetHead& head, Index slots, int box_entries) {
  require_channels(builder, builder.index() - 1, slots * (box_entries + head.classes),
                   fmt::format("{} anchors x ({} + {} classes)", slots, box_entries, head.classes));
  return add_darknet_head(builder, head, {static_cast<int>(slots), box_entries});
}

/// `purpose` names the extra channels, for messages.
ValueId add_anchor_free_head(NetworkBuilder& builder, const nn::Boxes& head, int extras, std::string_view purpose) {
  if (builder.network.is_detector())
    builder.reject("", "must be the only head that finds objects; list all levels in its layers=");
  std::vector<HeadTensor> tensors;
  for (const int layer : builder.resolve("layers", head.from)) {
    if (std::ranges::count(tensors, layer, &HeadTensor::layer) > 0)
      builder.reject("layers", "lists layer {} twice", layer);
    require_channels(builder, layer, Index{nn::Boxes::kSides} + head.classes + extras,
                     fmt::format("4 sides + {} classes{}", head.classes,
                                 extras > 0 ? fmt::format(" + {} {}", extras, purpose) : ""));
    tensors.push_back({layer, builder.output_of(layer), builder.output_of(layer)});
  }
  layer_as<nn::Boxes>(add_head(builder, tensors).settings)->extras = extras;
  declare_classes(builder, head.classes, {1, nn::Boxes::kSides});
  builder.network.windows = head.windows;
  return tensors.back().reads;
}

}  // namespace

ValueId nn::Softmax::build(NetworkBuilder& builder) const {
  const ValueId input = builder.input();
  const Index size = builder.shape(input).size();
  use_tree(builder, tree.content, size);
  if (size % groups != 0) builder.reject("groups", "must divide the {} inputs", size);
  const ValueId output = spatial && !tree.content
                             ? builder.add(Rearrange::reshape(builder.flat(static_cast<double>(size))),
                                           {builder.add(ChannelNorm{ChannelNorm::Term::shifted_exponential}, {input})})
                             : builder.add(darkling::Softmax{groups, temperature, tree.content}, {input});
  builder.logits.emplace(output, input);
  if (!no_loss) add_head(builder, output, input);
  return output;
}

ValueId nn::Logistic::build(NetworkBuilder& builder) {
  const ValueId output = builder.activate(builder.input(), Activation::logistic);
  builder.logits.emplace(output, builder.input());
  add_head(builder, output, builder.input());
  return output;
}

// As in Darknet, its gradient bypasses a softmax or a logistic before it.
ValueId nn::Cost::build(NetworkBuilder& builder) {
  const ValueId input = builder.input();
  add_head(builder, input, builder.logits.contains(input) ? builder.logits.at(input) : input);
  return input;
}

ValueId nn::Yolo::build(NetworkBuilder& builder) const {
  if (!loss.class_counts.empty() && std::ssize(loss.class_counts) != classes)
    builder.reject("counters_per_class", "has {} numbers, but there are {} classes", loss.class_counts.size(), classes);
  return add_anchored_head(builder, *this, std::ssize(mask), gaussian ? kFirstClass + kObjectness : kFirstClass);
}

ValueId nn::Region::build(NetworkBuilder& builder) const {
  use_tree(builder, tree.content, classes);
  if (background && (tree.content || !softmax))
    builder.reject("background", "is only supported with softmax=1 and no tree");
  return add_anchored_head(builder, *this, std::ssize(anchors), kFirstClass);
}

ValueId nn::Grid::build(NetworkBuilder& builder) const {
  const Index needed = square(Index{side}) * (kFirstClass * slots + classes);
  if (const Index found = builder.input_shape().size(); found != needed)
    builder.reject("", "receives {} values, but needs {} = {}x{} cells x (5 x {} boxes + {} classes)", found, needed,
                   side, side, slots, classes);
  return add_darknet_head(builder, *this, {square(side), 0});
}

ValueId nn::Contrastive::build(NetworkBuilder& builder) const {
  const int layer = builder.resolve_one("yolo_layer", yolo);
  const std::vector<OutputLayer>& heads = builder.network.heads;
  const auto own = std::ranges::find(heads, layer, &OutputLayer::layer);
  if (own == heads.end() || own->as<Yolo>() == nullptr)
    builder.reject("yolo_layer", "refers to {}, but needs a [yolo]", builder.network.describe_layer(layer));

  const ValueId input = builder.input();
  const Shape embeddings = builder.shape(input);
  const Shape grid = builder.shape(own->tensors.front().reads);
  const auto slots = std::ssize(own->as<Yolo>()->mask);
  if (embeddings.width != grid.width || embeddings.height != grid.height || embeddings.channels % slots != 0)
    builder.reject("", "receives {}, but needs a {}x{} map with equally many channels for each of {} anchors",
                   embeddings.text(), grid.width, grid.height, slots);
  const auto place = static_cast<int>(own - heads.begin());
  std::get<Contrastive>(add_head(builder, input, input).settings).detector = place;
  return input;
}

ValueId nn::Boxes::build(NetworkBuilder& builder) const { return add_anchor_free_head(builder, *this, 0, ""); }

ValueId nn::Masks::build(NetworkBuilder& builder) const {
  const int layer = builder.resolve_one("prototypes", prototypes);
  const ValueId value = builder.output_of(layer);
  const ValueId last = add_anchor_free_head(builder, *this, builder.shape(value).channels + kPlaceTerms,
                                            "mask weights (one for each prototype, and 6 more)");
  std::vector<HeadTensor>& tensors = builder.network.heads.back().tensors;
  if (std::ranges::count(tensors, layer, &HeadTensor::layer) > 0)
    builder.reject("prototypes", "is also one of the layers");
  tensors.push_back({.layer = layer, .reads = value, .trains = value, .has_classes = false});
  return last;
}

ValueId nn::Rotated::build(NetworkBuilder& builder) const {
  return add_anchor_free_head(builder, *this, kExtras, "for the rectangle");
}

ValueId nn::Keypoints::build(NetworkBuilder& builder) const {
  auto& [count, names, flip, sigmas, edges] = builder.network.skeleton = skeleton;
  if (sigmas.size() <= 1) sigmas.assign(count, sigmas.empty() ? Skeleton::kUsualSigma : float{sigmas[0]});
  if (std::ssize(sigmas) != count)
    builder.reject("sigmas", "has {} values; give one, or one for each of the {} keypoints", sigmas.size(), count);
  if (!names.empty() && std::ssize(names) != count)
    builder.reject("names", "has {} names; give one for each of the {} keypoints", names.size(), count);
  std::vector<int> all(count);
  std::iota(all.begin(), all.end(), 0);
  if (!flip.empty() && !std::ranges::is_permutation(flip, all))
    builder.reject("flip_idx", "must list each of 0 to {} once", count - 1);
  for (const auto& edge : edges) {
    if (std::ranges::max(edge) > count) builder.reject("skeleton", "must list pairs of the keypoints 1 to {}", count);
  }
  return add_anchor_free_head(builder, *this, kExtrasEach * count, "for the keypoints");
}

}  // namespace darkling

// The output layers.
#include <numeric>

#include "formats/cfg_builder.hpp"

namespace darkling {
namespace {

constexpr Bounds kAnchorCount = {1, 1000};
constexpr Bounds kClassCount = {1, 1 << 20};

/// Darknet's losses send their gradient straight through a softmax.
ValueId before_softmax(const Graph& graph, ValueId value) {
  return graph[value].as<Softmax>() != nullptr ? graph[value].inputs.front() : value;
}

/// Some published cfgs list more or fewer pairs than `num`. All are kept, and missing values are Darknet's 0.5.
std::vector<Anchor> read_anchors(NetworkBuilder& builder) {
  const auto count = static_cast<std::size_t>(builder.section.integer("num", 1, kAnchorCount));
  std::vector<float> sides = builder.section.reals("anchors", kNotNegative);
  if (!sides.empty() && sides.size() != 2 * count) {
    tell(builder.warn, "{} has {} numbers, but num={} needs {}", builder.section.locate("anchors"), sides.size(), count,
         2 * count);
  }
  sides.resize(std::max(2 * count, round_up(sides.size(), 2)), Anchor{}.width);
  std::vector<Anchor> anchors;
  for (std::size_t i = 0; i < sides.size(); i += 2) anchors.push_back({sides[i], sides[i + 1]});
  return anchors;
}

/// The usual cause is a class count changed in one place only, so the message points at the convolution.
void require_channels(const NetworkBuilder& builder, Index slots, int classes) {
  const int found = builder.shape(builder.input()).channels;
  const Index needed = slots * (kFirstClass + classes);
  if (found == needed) return;
  const std::string reason = fmt::format("{} = {} anchors x (5 + {} classes)", needed, slots, classes);
  if (const int previous = builder.index() - 1;
      previous >= 0 && builder.network.layers[previous].type == "convolutional") {
    const Section& section = builder.section_of(previous);
    throw CfgFault(fmt::format("{} does not fit the [{}] at line {}, which needs filters={}", section.locate("filters"),
                               builder.layer().type, builder.layer().line, reason),
                   section.line(), "filters", false, needed);
  }
  builder.section.reject("", "receives {} channels, but needs {}", found, reason);
}

/// Darknet takes these from the last head, so each head overwrites them.
void read_box_augmentation(Section& section, Augmentation& augmentation) {
  augmentation.jitter = section.real("jitter", 0.2f, kFraction);
  augmentation.resize = section.real("resize", 1, {0.1, 10});
  const float random = section.real("random", 0, {0, 10});
  augmentation.multi_scale = random == 1 ? 1.4f : random;
  augmentation.max_boxes = section.integer("max", 200, kPositiveCount);
}

ValueId add_detection_head(NetworkBuilder& builder, Head head) {
  const auto earlier = builder.network.detection_heads();
  if (!earlier.empty() && earlier.front()->classes() != head.classes()) {
    builder.section.reject("classes", "differs from the {} classes of the head at line {}; all heads must agree",
                           earlier.front()->classes(), builder.network.layers[earlier.front()->layer].line);
  }
  read_box_augmentation(builder.section, builder.network.recipe.augmentation);
  builder.layer().summary = fmt::format("{} classes", head.classes());
  head.layer = builder.index();
  head.reads = head.trains = builder.input();
  return builder.network.heads.emplace_back(std::move(head)).reads;
}

SuppressionRule read_suppression(Section& section) {
  const float beta = section.real("beta_nms", 0.6f, kNotNegative);
  return section.choice<SuppressionRule>(
      "nms_kind", {{"default", {}}, {"greedynms", {true, 0.6f}}, {"diounms", {true, beta}}, {"cornersnms", {}}});
}

std::vector<float> read_class_balance(Section& section, int classes, float limit) {
  std::vector<float> counts = section.reals("counters_per_class", kNotNegative);
  if (counts.empty()) return counts;
  if (std::ssize(counts) != classes) {
    section.reject("counters_per_class", "has {} numbers, but there are {} classes", counts.size(), classes);
  }
  const float largest = std::max(1.0f, std::ranges::max(counts));
  for (float& count : counts) count = std::min(largest / std::max(count, 1.0f), limit);
  return counts;
}

YoloLossSettings read_yolo_loss(Section& section, int classes) {
  using enum BoxMeasure;
  YoloLossSettings loss;
  loss.box_loss = section.choice<BoxMeasure>(
      "iou_loss", {{"mse", mse}, {"iou", iou}, {"giou", giou}, {"diou", diou}, {"ciou", ciou}});
  loss.anchor_measure =
      section.choice<BoxMeasure>("iou_thresh_kind", {{"iou", iou}, {"giou", giou}, {"diou", diou}, {"ciou", ciou}});
  loss.ignore_threshold = section.real("ignore_thresh", loss.ignore_threshold);
  loss.truth_threshold = section.real("truth_thresh", loss.truth_threshold);
  loss.anchor_threshold = section.real("iou_thresh", loss.anchor_threshold);
  loss.box_weight = section.real("iou_normalizer", loss.box_weight);
  loss.object_weight = section.real("obj_normalizer", loss.object_weight);
  loss.class_weight = section.real("cls_normalizer", loss.class_weight);
  loss.overall_weight = section.real("delta_normalizer", loss.overall_weight);
  loss.max_delta = section.real("max_delta", loss.max_delta, {0, kAnyReal.high});
  loss.label_smoothing = section.real("label_smooth_eps", 0, kFraction);
  loss.focal = section.flag("focal_loss");
  loss.smooth_objectness = section.flag("objectness_smooth");
  loss.class_balance = read_class_balance(section, classes, loss.max_delta);
  return loss;
}

}  // namespace

ValueId read_softmax(NetworkBuilder& builder) {
  Section& section = builder.section;
  section.refuse({"tree", "spatial"});
  const Softmax softmax = {section.integer("groups", 1, kPositiveCount), section.real("temperature", 1, {1e-6})};
  const ValueId input = builder.input();
  if (builder.shape(input).size() % softmax.groups != 0) {
    section.reject("groups", "must divide the {} inputs", builder.shape(input).size());
  }
  const ValueId output = builder.add(softmax, {input});
  if (!section.flag("noloss")) builder.network.heads.push_back({SoftmaxHead{}, builder.index(), output, input});
  return output;
}

ValueId read_cost(NetworkBuilder& builder) {
  using enum CostHead::Kind;
  Section& section = builder.section;
  section.ignore({"ratio", "noobj"});
  builder.refuse_in_training({"thresh", "smooth"});
  const CostHead cost = {
      section.choice<CostHead::Kind>("type", {{"sse", sse}, {"masked", masked}, {"smooth", smooth}, {"L1", l1}}),
      section.real("scale", 1)};
  const ValueId input = builder.input();
  builder.network.heads.push_back({cost, builder.index(), input, before_softmax(builder.network.graph, input)});
  return input;
}

ValueId read_yolo(NetworkBuilder& builder) {
  Section& section = builder.section;
  builder.refuse_in_training({"map"});
  section.ignore({"show_details", "embedding_layer", "track_history_size", "sim_thresh", "dets_for_track",
                  "dets_for_show", "track_ciou_norm"});
  YoloHead yolo;
  yolo.classes = section.integer("classes", 20, kClassCount);
  yolo.anchors = read_anchors(builder);
  yolo.mask = section.integers("mask", {0, static_cast<double>(yolo.anchors.size() - 1)});
  if (yolo.mask.empty()) {
    yolo.mask.resize(section.integer("num", 1));
    std::iota(yolo.mask.begin(), yolo.mask.end(), 0);
  }
  yolo.scale_xy = section.real("scale_x_y", 1);
  yolo.new_coords = section.flag("new_coords");
  yolo.suppression = read_suppression(section);
  yolo.loss = read_yolo_loss(section, yolo.classes);
  require_channels(builder, std::ssize(yolo.mask), yolo.classes);
  return add_detection_head(builder, {yolo});
}

ValueId read_region(NetworkBuilder& builder) {
  Section& section = builder.section;
  section.refuse({"tree", "background", "classfix"});
  section.ignore({"absolute", "log", "sqrt", "thresh", "rescore", "bias_match", "coord_scale", "object_scale",
                  "noobject_scale", "class_scale", "mask_scale", "map", "focal_loss"});
  builder.network.training_obstacles.push_back(section.locate() + " is not supported in training");
  if (section.integer("coords", 4) != 4) section.reject("coords", "is not supported; only coords=4 is");
  RegionHead region = {section.integer("classes", 20, kClassCount), read_anchors(builder), section.flag("softmax")};
  region.anchors.resize(section.integer("num", 1));
  require_channels(builder, std::ssize(region.anchors), region.classes);
  return add_detection_head(builder, {region});
}

}  // namespace darkling

#include <numeric>

#include "tasks/darknet_boxes/sections.hpp"

#include "formats/darknet/class_files.hpp"
#include "tasks/darknet_boxes/heads.hpp"
#include "tasks/darknet_boxes/task.hpp"

namespace darkling {
namespace {

constexpr Bounds kAnchorCount = {1, 1000};

/// Some published cfgs list more or fewer pairs than `num`. All are kept, and missing values are Darknet's 0.5.
std::vector<Anchor> read_anchors(NetworkBuilder& builder) {
  const auto count = static_cast<std::size_t>(builder.section.integer("num", 1, kAnchorCount));
  std::vector<float> sides = builder.section.reals("anchors", kNotNegative);
  if (!sides.empty() && sides.size() != 2 * count) {
    log_warning(builder.warn, "{} has {} numbers, but num={} needs {}", builder.section.locate("anchors"), sides.size(),
                count, 2 * count);
  }
  sides.resize(std::max(2 * count, round_up(sides.size(), 2)), Anchor{}.width);
  std::vector<Anchor> anchors;
  for (std::size_t i = 0; i < sides.size(); i += 2) anchors.push_back({sides[i], sides[i + 1]});
  return anchors;
}

void require_channels(const NetworkBuilder& builder, ClassLayout layout, int classes) {
  const Index needed = Index{layout.groups} * (layout.before + classes);
  builder.require_channels(
      builder.index() - 1, needed,
      fmt::format("{} = {} anchors x ({} + {} classes)", needed, layout.groups, layout.before, classes));
}

/// Darknet takes these from the last head, so each head overwrites them.
void read_box_augmentation(Section& section, Augmentation& augmentation) {
  augmentation.jitter = section.real("jitter", 0.2f, kFraction);
  augmentation.resize = section.real("resize", 1, {0.1, 10});
  const float random = section.real("random", 0, {0, 10});
  augmentation.multi_scale = random == 1 ? 1.4f : random;
  augmentation.max_boxes = section.integer("max", 200, kPositiveCount);
}

ValueId add_detection_head(NetworkBuilder& builder, const auto& settings, ClassLayout layout) {
  builder.add_head(darknet_boxes_task(), settings, builder.input(), builder.input());
  builder.declare_classes(settings.classes, layout);
  if (const auto file = builder.attach("map")) builder.network.class_map = read_class_map(*file, settings.classes);
  read_box_augmentation(builder.section, builder.network.recipe.augmentation);
  return builder.input();
}

ValueId add_anchored_head(NetworkBuilder& builder, const auto& settings, Index slots, int box_entries) {
  const ClassLayout layout = {static_cast<int>(slots), box_entries};
  require_channels(builder, layout, settings.classes);
  return add_detection_head(builder, settings, layout);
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
  loss.max_gradient = section.real("max_delta", loss.max_gradient, {0, kAnyReal.high});
  loss.label_smoothing = section.real("label_smooth_eps", 0, kFraction);
  loss.smooth_objectness = section.flag("objectness_smooth");
  loss.class_balance = read_class_balance(section, classes, loss.max_gradient);
  return loss;
}

YoloHead read_yolo_keys(NetworkBuilder& builder) {
  Section& section = builder.section;
  YoloHead yolo;
  yolo.classes = section.integer("classes", 20, kClassCount);
  yolo.anchors = read_anchors(builder);
  yolo.mask = section.integers("mask", {0, static_cast<double>(yolo.anchors.size() - 1)});
  if (yolo.mask.empty()) {
    yolo.mask.resize(section.integer("num", 1));
    std::iota(yolo.mask.begin(), yolo.mask.end(), 0);
  }
  yolo.scale_xy = section.real("scale_x_y", 1);
  yolo.suppression = read_suppression(section);
  yolo.loss = read_yolo_loss(section, yolo.classes);
  return yolo;
}

ClassicLossWeights read_classic_weights(Section& section) {
  return {section.real("coord_scale", 1), section.real("object_scale", 1), section.real("noobject_scale", 1),
          section.real("class_scale", 1), section.flag("rescore")};
}

void require_four_coordinates(Section& section, int otherwise) {
  if (section.integer("coords", otherwise) != 4) section.reject("coords", "is not supported unless it is 4");
}

}  // namespace

ValueId read_yolo(NetworkBuilder& builder) {
  Section& section = builder.section;
  section.ignore({"show_details", "embedding_layer", "track_history_size", "sim_thresh", "dets_for_track",
                  "dets_for_show", "track_ciou_norm"});
  YoloHead yolo = read_yolo_keys(builder);
  yolo.new_coords = section.flag("new_coords");
  yolo.loss.focal = section.flag("focal_loss");
  return add_anchored_head(builder, yolo, std::ssize(yolo.mask), kFirstClass);
}

ValueId read_gaussian_yolo(NetworkBuilder& builder) {
  YoloHead yolo = read_yolo_keys(builder);
  yolo.gaussian = true;
  yolo.point_offset =
      builder.section.choice<float>("yolo_point", {{"center", 0.0f}, {"left_top", -0.5f}, {"right_bottom", 0.5f}});
  yolo.loss.spread_weight = builder.section.real("uc_normalizer", 1);
  return add_anchored_head(builder, yolo, std::ssize(yolo.mask), kFirstClass + 4);
}

ValueId read_region(NetworkBuilder& builder) {
  Section& section = builder.section;
  section.ignore({"absolute", "log", "sqrt", "mask_scale"});
  builder.refuse_in_training({"background"});
  require_four_coordinates(section, 4);
  RegionHead region = {.classes = section.integer("classes", 20, kClassCount),
                       .anchors = read_anchors(builder),
                       .softmax = section.flag("softmax"),
                       .background = section.flag("background"),
                       .class_fix = section.integer("classfix", 0, {-1, 2}),
                       .weights = read_classic_weights(section),
                       .ignore_threshold = section.real("thresh", 0.5f),
                       .match_anchors = section.flag("bias_match"),
                       .focal = section.flag("focal_loss")};
  region.tree = builder.read_tree(region.classes);
  if (region.background && (region.tree || !region.softmax))
    section.reject("background", "is only supported with softmax=1 and no tree");
  region.anchors.resize(section.integer("num", 1));
  return add_anchored_head(builder, region, std::ssize(region.anchors), kFirstClass);
}

ValueId read_detection(NetworkBuilder& builder) {
  Section& section = builder.section;
  section.ignore({"reorg"});
  require_four_coordinates(section, 1);
  const GridHead grid = {section.integer("classes", 1, kClassCount),
                         section.integer("side", 7, kWindowSide),
                         section.integer("num", 1, kAnchorCount),
                         section.flag("sqrt"),
                         section.flag("softmax"),
                         read_classic_weights(section),
                         section.flag("forced"),
                         section.real("random", 0) != 0};
  const Index needed = square(Index{grid.side}) * (kFirstClass * grid.slots + grid.classes);
  if (const Index found = builder.shape(builder.input()).size(); found != needed) {
    section.reject("", "receives {} values, but needs {} = {}x{} cells x (5 x {} boxes + {} classes)", found, needed,
                   grid.side, grid.side, grid.slots, grid.classes);
  }
  const ValueId value = add_detection_head(builder, grid, {square(grid.side), 0});
  builder.network.heads.back().tensors.front().is_flat = true;
  // Here `random` chooses boxes, not input sizes.
  builder.network.recipe.augmentation.multi_scale = 0;
  return value;
}

ValueId read_contrastive(NetworkBuilder& builder) {
  Section& section = builder.section;
  section.ignore({"classes"});
  const int layer = builder.reference("yolo_layer");
  const std::vector<Head>& heads = builder.network.heads;
  const auto yolo = std::ranges::find(heads, layer, &Head::layer);
  if (yolo == heads.end() || yolo->as<YoloHead>() == nullptr)
    section.reject("yolo_layer", "refers to {}, but needs a [yolo]", builder.network.describe_layer(layer));

  const ValueId input = builder.input();
  const Shape embeddings = builder.shape(input);
  const Shape grid = builder.shape(yolo->tensors.front().reads);
  const auto slots = std::ssize(yolo->as<YoloHead>()->mask);
  if (embeddings.width != grid.width || embeddings.height != grid.height || embeddings.channels % slots != 0) {
    section.reject("", "receives {}, but needs a {}x{} map with equally many channels for each of {} anchors",
                   embeddings.text(), grid.width, grid.height, slots);
  }
  const ContrastiveHead contrastive = {static_cast<int>(yolo - heads.begin()), section.real("temperature", 1, {0.02}),
                                       section.real("cls_normalizer", 1),
                                       section.real("max_delta", std::numeric_limits<float>::max(), {0, kAnyReal.high}),
                                       section.integer("contrastive_neg_max", 3, kNotNegative)};
  builder.add_head(darknet_boxes_task(), contrastive, input, input);
  return input;
}

}  // namespace darkling

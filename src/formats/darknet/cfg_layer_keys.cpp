// The keys of each type of layer.
#include <cctype>
#include <charconv>
#include <numeric>

#include "formats/darknet/cfg_keys.hpp"
#include "formats/darknet/class_files.hpp"
#include "model/builder.hpp"

namespace darkling {
namespace {

constexpr Bounds kWindowSide = {1, 1 << 10};
constexpr Bounds kClassCount = {1, 1 << 20};
constexpr Bounds kAnchorCount = {1, 1000};

template <class T>
requires std::is_empty_v<T>
void list_keys(Keys& /*keys*/, T& /*layer*/) {}

void list_keys(Keys& keys, nn::Stride& stride) {
  keys("stride", stride.both, kWindowSide);
  keys("stride_x", stride.x, {-1, kWindowSide.high});
  keys("stride_y", stride.y, {-1, kWindowSide.high});
}

void list_keys(Keys& keys, nn::Kernel& kernel) {
  keys("size", kernel.size, kWindowSide);
  list_keys(keys, kernel.stride);
  keys("pad", kernel.pad);
  keys("padding", kernel.padding, kWindowSide.with_zero());
  keys("dilation", kernel.dilation, kWindowSide);
  keys("groups", kernel.groups, kChannelCount.with_zero());
  keys("batch_normalize", kernel.batch_norm);
  keys("xnor", kernel.xnor);
}

void list_keys(Keys& keys, nn::Convolutional& layer) {
  keys("filters", layer.filters, kChannelCount);
  list_keys(keys, layer.kernel);
  keys("activation", layer.activation);
  keys("antialiasing", layer.antialiasing);
  keys.references("share_index", layer.shared_with);
  keys("flipped", layer.flipped);
  keys("binary", layer.binary);
  keys("bin_output", layer.bin_output);
  bool across_batches = false;
  keys("cbn", across_batches);
  layer.kernel.batch_norm = layer.kernel.batch_norm || across_batches;
  keys.refuse({"coordconv"});
  keys.refuse_in_training({"sway", "rotate", "stretch", "stretch_sway", "assisted_excitation", "grad_centr", "cbn"});
  keys.ignore({"dot", "angle", "reverse", "stream", "wait_stream"});
}

void list_keys(Keys& keys, nn::Deconvolutional& layer) {
  keys("filters", layer.filters, kChannelCount);
  keys("size", layer.size, kWindowSide);
  keys("stride", layer.stride, kWindowSide);
  keys("pad", layer.pad);
  keys("padding", layer.padding, kWindowSide.with_zero());
  keys("batch_normalize", layer.batch_norm);
  keys("activation", layer.activation);
}

void list_keys(Keys& keys, nn::Connected& layer) {
  keys("output", layer.filters, kChannelCount);
  keys("batch_normalize", layer.batch_norm);
  keys("activation", layer.activation);
}

void list_keys(Keys& keys, nn::Local& layer) {
  keys("filters", layer.filters, kChannelCount);
  keys("size", layer.size, kWindowSide);
  keys("stride", layer.stride, kWindowSide);
  keys("pad", layer.padding, kWindowSide.with_zero());
  keys("activation", layer.activation);
}

void list_keys(Keys& keys, nn::Implicit& layer) {
  keys("filters", layer.channels, kChannelCount);
  keys("atoms", layer.atoms, {1, kLongestSide});
  keys("mean", layer.mean, {-1e6, 1e6});
  keys("std", layer.spread, {0, 1e6});
}

void list_keys(Keys& keys, nn::PoolWindow& window) {
  keys("size", window.size, kWindowSide);
  list_keys(keys, window.stride);
  keys("padding", window.padding, kWindowSide.with_zero());
}

void list_keys(Keys& keys, nn::LocalAvgpool& layer) { list_keys(keys, layer.window); }

void list_keys(Keys& keys, nn::Maxpool& layer) {
  list_keys(keys, layer.window);
  keys("antialiasing", layer.antialiasing);
  keys("maxpool_depth", layer.over_channels);
  keys("out_channels", layer.out_channels);
  keys.refuse({"maxpool_zero_nonmax"});
}

void list_keys(Keys& keys, nn::Upsample& layer) {
  keys("stride", layer.stride, {-kWindowSide.high, kWindowSide.high});
  keys("scale", layer.scale);
}

void list_keys(Keys& keys, nn::Reorg3d& layer) {
  keys("stride", layer.stride, kWindowSide);
  keys("reverse", layer.reverse);
}

void list_keys(Keys& keys, nn::Reorg& layer) {
  list_keys(keys, static_cast<nn::Reorg3d&>(layer));
  keys("flatten", layer.flatten);
  keys("extra", layer.extra, kChannelCount.with_zero());
}

void list_keys(Keys& keys, nn::Activate& layer) { keys("activation", layer.activation); }

void list_keys(Keys& keys, nn::LocalResponseNorm& layer) {
  keys("size", layer.size, kWindowSide);
  keys("kappa", layer.kappa);
  keys("alpha", layer.alpha);
  keys("beta", layer.beta);
}

void list_keys(Keys& keys, nn::Dropout& layer) {
  keys("probability", layer.probability, {0, 0.9999});
  keys("dropblock", layer.in_blocks);
  keys("dropblock_size_rel", layer.block_share, kFraction);
  keys("dropblock_size_abs", layer.block_side, {0, kLongestSide});
}

void list_keys(Keys& keys, nn::Crop& layer) {
  keys("crop_height", layer.op.height, kPositiveCount);
  keys("crop_width", layer.op.width, kPositiveCount);
  keys("flip", layer.op.flip);
  bool keeps_range = !layer.op.to_signed;
  keys("noadjust", keeps_range);
  layer.op.to_signed = !keeps_range;
  keys("angle", layer.op.degrees, {-360, 360});
  keys("saturation", layer.op.saturation, kFactor);
  keys("exposure", layer.op.exposure, kFactor);
  keys("shift", layer.op.shift);
}

void list_keys(Keys& keys, nn::Route& layer) {
  keys.references("layers", layer.from);
  keys("groups", layer.groups, kChannelCount);
  keys("group_id", layer.group, {0, layer.groups - 1.0});
  keys.ignore({"stream", "wait_stream"});
}

void list_keys(Keys& keys, nn::Shortcut& layer) {
  using Weights = nn::Shortcut::Weights;
  using Normalization = nn::Shortcut::Normalization;
  keys.references("from", layer.from);
  keys("activation", layer.activation);
  keys("alpha", layer.alpha);
  keys("beta", layer.beta);
  keys.choice("weights_type", layer.weights,
              {{"none", Weights::none},
               {"per_feature", Weights::by_layer},
               {"per_layer", Weights::by_layer},
               {"per_channel", Weights::by_channel}});
  keys.choice("weights_normalization", layer.normalization,
              {{"none", Normalization::none},
               {"relu", Normalization::relu},
               {"avg_relu", Normalization::relu},
               {"softmax", Normalization::softmax}});
}

void list_keys(Keys& keys, nn::Sam& layer) {
  keys.references("from", layer.from);
  keys("activation", layer.activation);
}

void list_keys(Keys& keys, nn::ScaleChannels& layer) {
  list_keys(keys, static_cast<nn::Sam&>(layer));
  keys("scale_wh", layer.by_pixel);
}

void list_keys(Keys& keys, nn::Rnn& layer) {
  keys("output", layer.outputs, kChannelCount);
  keys("hidden", layer.hidden, kChannelCount);
  keys("activation", layer.activation);
  keys.choice("logistic", layer.feedback, {{"0", std::nullopt}, {"1", Activation::logistic}, {"2", Activation::loggy}});
  keys("shortcut", layer.shortcut);
  keys("batch_normalize", layer.batch_norm);
}

void list_keys(Keys& keys, nn::Crnn& layer) {
  // The original Darknet has other names for these, and a fixed window.
  const bool is_original = keys.has("output_filters") || keys.has("hidden_filters");
  keys(is_original ? "output_filters" : "output", layer.outputs, kChannelCount);
  keys(is_original ? "hidden_filters" : "hidden", layer.hidden, kChannelCount);
  nn::Kernel& kernel = layer.kernel;
  list_keys(keys, kernel);
  if (is_original)
    kernel = {.size = 3, .pad = true, .groups = kernel.groups, .batch_norm = kernel.batch_norm, .xnor = kernel.xnor};
  keys("activation", layer.activation);
  keys("shortcut", layer.shortcut);
}

void list_keys(Keys& keys, nn::Gru& layer) {
  keys("output", layer.outputs, kChannelCount);
  keys("tanh", layer.tanh);
  keys("batch_normalize", layer.batch_norm);
}

void list_keys(Keys& keys, nn::Lstm& layer) {
  keys("output", layer.outputs, kChannelCount);
  keys("batch_normalize", layer.batch_norm);
}

void list_keys(Keys& keys, nn::ConvLstm& layer) {
  keys("output", layer.outputs, kChannelCount);
  list_keys(keys, layer.kernel);
  keys("activation", layer.activation);
  keys("lstm_activation", layer.squash);
  keys("peephole", layer.peephole);
  keys("bottleneck", layer.bottleneck);
  keys("shortcut", layer.shortcut);
  keys("state_constrain", layer.cell_limit, kNotNegative);
  float time_normalizer = 1;
  keys("time_normalizer", time_normalizer);
  if (time_normalizer != 1) keys.rule_out_training("time_normalizer");
}

void list_keys(Keys& keys, nn::Softmax& head) {
  keys("groups", head.groups, kPositiveCount);
  keys("temperature", head.temperature, {1e-6});
  keys.attachment("tree", head.tree, read_tree);
  keys("spatial", head.spatial);
  keys("noloss", head.no_loss);
}

void list_keys(Keys& keys, nn::Cost& head) {
  using enum nn::Cost::Kind;
  keys.choice("type", head.kind, {{"sse", sse}, {"masked", masked}, {"smooth", smooth}, {"L1", l1}});
  keys("scale", head.scale);
  keys.refuse_in_training({"thresh", "smooth"});
  keys.ignore({"ratio", "noobj"});
}

/// `random` is a factor on the size, but 1 stands for Darknet's usual one.
void list_darknet_head_keys(Keys& keys, nn::DarknetHead& head, float& random) {
  constexpr float kUsualMultiScale = 1.4f;
  keys("classes", head.classes, kClassCount);
  keys.attachment("map", head.class_map,
                  [&](const std::filesystem::path& file) { return read_class_map(file, head.classes); });
  keys("jitter", head.jitter.jitter, kFraction);
  keys("resize", head.jitter.resize, {0.1, 10});
  keys("max", head.jitter.max_boxes, kPositiveCount);
  keys("random", random, {0, 10});
  if (random == 1) random = kUsualMultiScale;
}

/// Some published cfgs list more or fewer pairs than `num`, which is returned. All are kept, and missing values are
/// Darknet's 0.5.
std::size_t list_anchor_keys(Keys& keys, std::vector<Anchor>& anchors) {
  std::vector<float> sides;
  for (const auto [width, height] : anchors) sides.insert(sides.end(), {width, height});
  int count = std::max(static_cast<int>(anchors.size()), 1);
  keys("anchors", sides, kNotNegative);
  keys("num", count, kAnchorCount);
  const std::size_t needed = std::size_t{2} * count;
  if (!sides.empty() && sides.size() != needed)
    keys.warn("anchors", fmt::format("has {} numbers, but num={} needs {}", sides.size(), count, needed));
  sides.resize(std::max(needed, round_up(sides.size(), 2)), Anchor().width);
  anchors.clear();
  for (std::size_t i = 0; i < sides.size(); i += 2) anchors.push_back({sides[i], sides[i + 1]});
  return count;
}

void list_keys(Keys& keys, YoloLossSettings& loss) {
  using enum BoxMeasure;
  keys.choice("iou_loss", loss.box_loss, {{"mse", mse}, {"iou", iou}, {"giou", giou}, {"diou", diou}, {"ciou", ciou}});
  keys.choice("iou_thresh_kind", loss.anchor_measure, {{"iou", iou}, {"giou", giou}, {"diou", diou}, {"ciou", ciou}});
  keys("ignore_thresh", loss.ignore_threshold);
  keys("truth_thresh", loss.truth_threshold);
  keys("iou_thresh", loss.anchor_threshold);
  keys("iou_normalizer", loss.box_weight);
  keys("obj_normalizer", loss.object_weight);
  keys("cls_normalizer", loss.class_weight);
  keys("delta_normalizer", loss.overall_weight);
  keys("max_delta", loss.max_gradient, kNotNegative);
  keys("label_smooth_eps", loss.label_smoothing, kFraction);
  keys("objectness_smooth", loss.smooth_objectness);
  keys("counters_per_class", loss.class_counts, kNotNegative);
}

void list_keys(Keys& keys, nn::Yolo& head) {
  using enum nn::Yolo::Nms;
  list_darknet_head_keys(keys, head, head.jitter.multi_scale);
  const std::size_t count = list_anchor_keys(keys, head.anchors);
  keys("mask", head.mask, {0, static_cast<double>(head.anchors.size() - 1)});
  if (head.mask.empty()) {
    head.mask.resize(count);
    std::iota(head.mask.begin(), head.mask.end(), 0);
  }
  keys("scale_x_y", head.scale_xy);
  keys.choice("nms_kind", head.nms,
              {{"default", plain}, {"greedynms", greedy}, {"diounms", diou}, {"cornersnms", plain}});
  keys("beta_nms", head.nms_beta, kNotNegative);
  list_keys(keys, head.loss);
  if (head.gaussian) {
    keys.choice("yolo_point", head.point_offset, {{"center", 0.0f}, {"left_top", -0.5f}, {"right_bottom", 0.5f}});
    return keys("uc_normalizer", head.loss.sigma_weight);
  }
  keys("new_coords", head.new_coords);
  keys("focal_loss", head.loss.focal);
  keys.ignore({"show_details", "embedding_layer", "track_history_size", "sim_thresh", "dets_for_track", "dets_for_show",
               "track_ciou_norm"});
}

/// `coordinates` is Darknet's default for the key that must be 4.
void list_classic_keys(Keys& keys, ClassicLossWeights& weights, int coordinates) {
  if (!keys.is_reading()) coordinates = kObjectness;
  keys("coords", coordinates);
  if (coordinates != kObjectness) keys.reject("coords", "is not supported unless it is 4");
  keys("coord_scale", weights.box);
  keys("object_scale", weights.object);
  keys("noobject_scale", weights.no_object);
  keys("class_scale", weights.classes);
  keys("rescore", weights.rescore);
}

void list_keys(Keys& keys, nn::Region& head) {
  list_darknet_head_keys(keys, head, head.jitter.multi_scale);
  head.anchors.resize(list_anchor_keys(keys, head.anchors));
  list_classic_keys(keys, head.weights, kObjectness);
  keys("softmax", head.softmax);
  keys("background", head.background);
  keys("classfix", head.class_fix, {-1, 2});
  keys("thresh", head.ignore_threshold);
  keys("bias_match", head.match_anchors);
  keys("focal_loss", head.focal);
  keys.attachment("tree", head.tree, read_tree);
  keys.refuse_in_training({"background"});
  keys.ignore({"absolute", "log", "sqrt", "mask_scale"});
}

void list_keys(Keys& keys, nn::Grid& head) {
  // Here `random` chooses boxes, not input sizes.
  float random = head.random ? 1 : 0;
  list_darknet_head_keys(keys, head, random);
  head.random = random != 0;
  list_classic_keys(keys, head.weights, 1);
  keys("side", head.side, kWindowSide);
  keys("num", head.slots, kAnchorCount);
  keys("sqrt", head.square_root);
  keys("softmax", head.softmax);
  keys("forced", head.forced);
  keys.ignore({"reorg"});
}

void list_keys(Keys& keys, nn::Contrastive& head) {
  keys.references("yolo_layer", head.yolo);
  keys("temperature", head.temperature, {0.02});
  keys("cls_normalizer", head.weight);
  keys("max_delta", head.max_gradient, kNotNegative);
  keys("contrastive_neg_max", head.most_negatives, kNotNegative);
  keys.ignore({"classes"});
}

void list_keys(Keys& keys, nn::Boxes& head, bool has_extras = false) {
  keys.references("layers", head.from);
  keys("classes", head.classes, kClassCount);
  keys.choice("coding", head.coding, {{"sides", nn::Boxes::Coding::sides}, {"centre", nn::Boxes::Coding::centre}});
  keys("top_k", head.top_k, kPositiveCount);
  keys("score_power", head.score_power, {0, 10});
  keys("iou_power", head.iou_power, {0, 10});
  keys("box_weight", head.box_weight, kNotNegative);
  keys("class_weight", head.class_weight, kNotNegative);
  if (has_extras) keys("shape_weight", head.shape_weight, kNotNegative);
  keys("window", head.windows.side, {0, kLongestSide});
  keys("first_scale", head.windows.first_scale, {0.1, 1});
  keys("zoom", head.windows.zoom, {1, 10});
  keys("mosaic_share", head.windows.mosaic_share, kFraction);
  keys("mosaic_until", head.windows.mosaic_until, {0.01, 1});
  keys("focus", head.windows.focus, kFraction);
  keys("balance", head.windows.balance, kFraction);
  keys("turn", head.windows.quarter_turns);
}

void list_keys(Keys& keys, nn::Rotated& head) { list_keys(keys, head, true); }

void list_keys(Keys& keys, nn::Masks& head) {
  list_keys(keys, head, true);
  keys.references("prototypes", head.prototypes);
}

// A cfg drops blanks and has signs of its own, so names are percent-encoded, as in an address.

std::string percent_encoded(std::string_view name) {
  std::string text;
  for (const unsigned char byte : name)
    text += byte < 0x80 && (std::isalnum(byte) != 0 || byte == '_' || byte == '-')
                ? std::string(1, static_cast<char>(byte))
                : fmt::format("%{:02X}", byte);
  return text;
}

std::string percent_decoded(std::string name) {
  for (std::size_t at = 0; at + 2 < name.size(); ++at) {
    unsigned char byte = 0;
    if (name[at] == '%' && std::from_chars(&name[at + 1], &name[at + 3], byte, 16).ptr == &name[at + 3])
      name.replace(at, 3, 1, static_cast<char>(byte));
  }
  return name;
}

void list_keys(Keys& keys, nn::Keypoints& head) {
  list_keys(keys, head, true);
  auto& [count, names, flip, sigmas, edges] = head.skeleton;
  keys("keypoints", count, {1, 1000});
  std::ranges::transform(names, names.begin(), percent_encoded);
  keys("names", names);
  std::ranges::transform(names, names.begin(), percent_decoded);
  keys("sigmas", sigmas, {0.001, 1});
  keys("flip_idx", flip);
  std::vector<int> ends;
  for (const auto& edge : edges) ends.insert(ends.end(), edge.begin(), edge.end());
  keys("skeleton", ends, {1, 1000});
  if (ends.size() % 2 != 0) keys.reject("skeleton", "must list pairs of keypoints");
  edges.clear();
  for (std::size_t i = 1; i < ends.size(); i += 2) edges.push_back({ends[i - 1], ends[i]});
}

}  // namespace

void list_keys(Keys& keys, Layer& layer) {
  std::visit([&](auto& op) { list_keys(keys, op); }, layer.op);
  keys("learning_rate", layer.recipe.rate);
  keys("clip", layer.recipe.clip, kNotNegative);
  keys("stopbackward", layer.recipe.stop_backward, kNotNegative);
  keys("onlyforward", layer.recipe.only_forward);
  keys("train_only_bn", layer.recipe.statistics_only);
  keys("dont_update", layer.recipe.held_steps, kNotNegative);
  keys("burnin_update", layer.recipe.held_burn_ins, kNotNegative);
  keys("dontload", layer.skips_loading);
  keys("dontloadscales", layer.skips_loading_scales);
  keys.refuse({"numload", "dontsave", "truth"});
}

}  // namespace darkling

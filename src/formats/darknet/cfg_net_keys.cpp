// The keys of [net]: the input, the preprocessing and the training recipe.
#include "formats/darknet/cfg_keys.hpp"
#include "model/builder.hpp"

namespace darkling {
namespace {

void list_keys(Keys& keys, std::optional<ValueRange>& range) {
  std::vector<float> ends = range ? std::vector{range->black, range->white} : std::vector<float>();
  keys("value_range", ends, {-1e30, 1e30});
  if (ends.size() == 2 && ends[0] < ends[1]) {
    range = {ends[0], ends[1]};
  } else if (!ends.empty()) {
    keys.reject("value_range", "should be the value of black and a higher one of white, such as 0,4096");
  }
}

void list_keys(Keys& keys, Tiling& tiling) {
  keys("tile_scale", tiling.scale, {0, Tiling::kMostScale});
  if (tiling.scale > 0 && tiling.scale < Tiling::kLeastScale)
    keys.reject("tile_scale", fmt::format("must be 0, or at least {}", Tiling::kLeastScale));
  keys("tile_above", tiling.above, kNotNegative);
  keys("tile_width", tiling.usual_picture.width, kNotNegative);
  keys("tile_height", tiling.usual_picture.height, kNotNegative);
  if (!tiling.is_sound())
    keys.reject("tile_above", fmt::format("needs a tile_width and a tile_height of at least {}", Tiling::kLeastSide));
}

void list_keys(Keys& keys, Preprocessing& preprocessing) {
  list_keys(keys, preprocessing.value_range);
  list_keys(keys, preprocessing.tiling);
  bool letterbox = preprocessing.fit == Fitting::letterbox;
  keys("letter_box", letterbox);
  if (letterbox) preprocessing.fit = Fitting::letterbox;
  keys("fill", preprocessing.fill, kFraction);
  keys("align_corners", preprocessing.align_corners);
  keys("bgr", preprocessing.bgr);
  keys("input_range", preprocessing.range, {1e-3, 1e6});
  keys("mean", preprocessing.mean, {-1e6, 1e6});
  keys("std", preprocessing.deviation, {1e-6, 1e6});
}

void list_keys(Keys& keys, Schedule& schedule) {
  using enum Schedule::Policy;
  keys("learning_rate", schedule.rate, kNotNegative);
  keys("max_batches", schedule.length, kNotNegative);
  keys.choice("policy", schedule.policy,
              {{"constant", constant},
               {"step", step},
               {"steps", steps},
               {"exp", exp},
               {"poly", poly},
               {"sigmoid", sigmoid},
               {"random", random},
               {"sgdr", sgdr}});
  keys("burn_in", schedule.burn_in, kNotNegative);
  keys("power", schedule.power);
  keys("step", schedule.step, kPositiveCount);
  keys("scale", schedule.scale);
  keys("gamma", schedule.gamma);
  keys("steps", schedule.steps);
  keys("scales", schedule.scales);
  keys("learning_rate_min", schedule.least_rate);
  keys("sgdr_cycle", schedule.cycle, kPositiveCount);
  keys("sgdr_mult", schedule.cycle_growth, kPositiveCount);
}

void list_keys(Keys& keys, Optimiser& optimiser) {
  constexpr Bounds kBeta = {0, 0.999999};
  keys("momentum", optimiser.momentum, kFraction);
  keys("decay", optimiser.decay, kNotNegative);
  for (const auto& [key, method] : {std::pair("adam", Optimiser::Method::adam), {"adamw", Optimiser::Method::adamw}}) {
    bool is_chosen = optimiser.method == method;
    keys(key, is_chosen);
    if (is_chosen) optimiser.method = method;
  }
  keys("B1", optimiser.beta1, kBeta);
  keys("B2", optimiser.beta2, kBeta);
  keys("eps", optimiser.epsilon, kNotNegative);
  keys("ema_alpha", optimiser.average_alpha, kFraction);
}

void list_keys(Keys& keys, Augmentation& augmentation) {
  constexpr Bounds kCropSide = {1, 1 << 20};
  constexpr Bounds kCropRatio = {1e-2, 16};
  keys("flip", augmentation.flip);
  keys("hue", augmentation.hue, {-1, 1});
  keys("saturation", augmentation.saturation, kFactor);
  keys("exposure", augmentation.exposure, kFactor);
  keys("blur", augmentation.blur, {0, 1000});
  keys("gaussian_noise", augmentation.noise, kNotNegative);
  keys("cutmix", augmentation.cutmix);
  keys("mosaic", augmentation.mosaic);
  // Darknet also spells cutmix, mosaic and both of them as mixup=2, 3 and 4.
  int mixing = augmentation.mixup ? 1 : 0;
  keys("mixup", mixing, {0, 4});
  augmentation.mixup = mixing == 1;
  augmentation.cutmix = augmentation.cutmix || mixing == 2 || mixing == 4;
  augmentation.mosaic = augmentation.mosaic || mixing >= 3;
  keys("mosaic_bound", augmentation.clip_to_quadrant);
  keys("resize_step", augmentation.size_step, {1, 1024});
  keys("angle", augmentation.angle);
  keys("aspect", augmentation.aspect, kFactor);
  keys("min_crop", augmentation.min_crop.pixels, kCropSide);
  keys("max_crop", augmentation.max_crop.pixels, kCropSide);
  keys("min_ratio", augmentation.min_crop.ratio, kCropRatio);
  keys("max_ratio", augmentation.max_crop.ratio, kCropRatio);
  keys("label_smooth_eps", augmentation.label_smoothing, kFraction);
}

void list_keys(Keys& keys, Recipe& recipe) {
  keys("batch", recipe.sequences, {1, 1 << 20});
  keys("subdivisions", recipe.subdivisions, kPositiveCount);
  keys("time_steps", recipe.time_steps, {1, 1.0 * std::min(1 << 14, (1 << 24) / recipe.sequences)});
  keys("track", recipe.tracks);
  keys("augment_speed", recipe.most_skipped, {1, 1000});
  keys("contrastive", recipe.contrastive);
  keys("contrastive_jit_flip", recipe.contrastive_framing);
  keys("contrastive_color", recipe.contrastive_colour);
  list_keys(keys, recipe.schedule);
  list_keys(keys, recipe.optimiser);
  keys("clip_norm", recipe.clip_norm, kNotNegative);
  keys("ema_span", recipe.average_span, kFraction);
  if (recipe.average_span > 0 && recipe.optimiser.average_alpha > 0)
    keys.reject("ema_span", "and ema_alpha are two kinds of average; keep one");
  keys("backbone", recipe.backbone);
  keys("missed_backbone", recipe.missed_backbone);
  keys("freeze", recipe.frozen_layers, kNotNegative);
  keys("freeze_statistics", recipe.freezes_statistics);
  keys.choice("precision", recipe.precision,
              {{"fp32", Precision::fp32}, {"bf16", Precision::bf16}, {"auto", Precision::automatic}});
  list_keys(keys, recipe.augmentation);

  keys.refuse_in_training({"adversarial_lr", "attention", "unsupervised", "weights_reject_freq", "equidistant_point",
                           "badlabels_rejection_percentage", "num_sigmas_reject_badlabels", "random", "center",
                           "notruth", "clip"});
  keys("sequential_subdivisions", recipe.sequential_subdivisions);
  if (keys.has("seq_scales")) keys.rule_out_training("seq_scales");
  // These tune Darknet's own memory, precision and charts.
  keys.ignore({"try_fix_nan", "loss_scale", "dynamic_minibatch", "optimized_memory", "workspace_size_limit_MB",
               "use_cuda_graph", "max_chart_loss", "show_receptive_field"});
}

}  // namespace

void list_keys(Keys& keys, ModelSpec& model) {
  keys("width", model.input.width, {0, kLongestSide});
  keys("height", model.input.height, {0, kLongestSide});
  keys("channels", model.input.channels, kChannelCount.with_zero());
  keys("inputs", model.flat_input, kChannelCount.with_zero());
  list_keys(keys, model.preprocessing);
  keys("threshold", model.threshold, kFraction);
  keys("trained_on", model.trained_on);
  keys.choice("gate_order", model.gate_order,
              {{"auto", std::nullopt}, {"alexeyab", Fork::alexeyab}, {"original", Fork::original}});
  list_keys(keys, model.recipe);
}

}  // namespace darkling

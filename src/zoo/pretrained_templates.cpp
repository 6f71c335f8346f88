// The templates that start from a backbone. docs/training.md gives the reasons for their recipe.
#include "base/error.hpp"
#include "data/fit.hpp"
#include "zoo/detector_layers.hpp"
#include "zoo/templates.hpp"

namespace darkling {
namespace {

/// Where the recipes of the templates differ.
struct Effort {
  int frozen_stride;  // The stages up to this one keep their weights.
  int batch;
  float rate;
  double budget;  // In units of kOperationBudget.
  Range epochs;
  Index enough_steps = kEnoughForFewSamples;
  float average_span = 0.03f;
  float hue = 0.015f;
  float tone = 1.3f;  // The most by which saturation and exposure change.
};

/// AdamW with clipping and an average of the weights, which is the field's usual recipe.
FittedTemplate with_modern_recipe(const TemplateRequest& request, const Effort& effort, const Features& features,
                                  const Geometry& geometry, std::vector<Layer> layers) {
  const Recipe recipe = {.sequences = effort.batch,
                         .schedule = {.rate = effort.rate},
                         .optimiser = {.method = Optimiser::Method::adamw, .decay = 0.05f, .beta2 = 0.99f},
                         .augmentation = {.hue = effort.hue, .saturation = effort.tone, .exposure = effort.tone},
                         .clip_norm = 10,
                         .average_span = effort.average_span,
                         .frozen_layers = request.from_scratch ? 0 : features.at(effort.frozen_stride) + 1,
                         .precision = Precision::automatic,
                         .backbone = std::string(request.from_scratch ? "" : request.backbone->name)};
  return {.model = picture_model(geometry, std::move(layers), recipe),
          .warm_up = WarmUp::pretrained,
          .epochs = effort.epochs,
          .enough_steps = effort.enough_steps,
          .budget = effort.budget * kOperationBudget};
}

struct DetectorRecipe {
  SizeRule sizes;
  Effort effort;
  int width;                // Of the layers that are new.
  float trained_rate;       // Of the pretrained layers, against that of the others.
  WindowSampling windows;   // With the least side.
  float window_in_objects;  // That side against the largest objects'.
  int finest_stride;
};

/// For a new neck and head on a classifier's layers.
DetectorRecipe recipe_on_classifier() {
  return {.sizes = {.least = 320, .most = 640, .share = 0.5, .pixels = 27},
          .effort = {.frozen_stride = 8, .batch = 8, .rate = 0.003f, .budget = 1, .epochs = {3, 130}},
          .width = 64,
          .trained_rate = 0.1f,
          .windows = {.side = 256, .first_scale = 0.55f},
          .window_in_objects = 1.75f,
          .finest_stride = 4};
}

/// A trained detector learns fast and would soon know its pictures by heart, so they are varied more.
DetectorRecipe recipe_on_detector() {
  return {.sizes = {.least = 384, .most = 640, .share = 0.5, .pixels = 36, .enlargement = 1.6f},
          .effort = {.frozen_stride = 4,
                     .batch = 8,
                     .rate = 0.003f,
                     .budget = 0.93,
                     .epochs = {3, 100},
                     .average_span = 0.1f,
                     .hue = 0.03f,
                     .tone = 1.5f},
          .width = 64,
          .trained_rate = 0.3f,
          .windows = {.side = 224,
                      .first_scale = 0.7f,
                      .zoom = 1.7f,
                      .mosaic_share = 0.7f,
                      .mosaic_until = 1,
                      .focus = 0.7f,
                      .balance = 0.8f},
          .window_in_objects = 1.6f,
          .finest_stride = 8};
}

/// A few dozen pictures can teach less than a trained detector could forget. Their steps are few, so each may be dear.
void go_gently(DetectorRecipe& recipe) {
  recipe.sizes.least *= 1.11f;
  recipe.effort.rate *= 2.0f / 3;
  recipe.effort.epochs.end = recipe.effort.epochs.end * 2 / 3;
  recipe.effort.enough_steps = 250;
  recipe.trained_rate /= 2;
  recipe.windows.first_scale = 0.85f;
  recipe.windows.balance = 1;
  recipe.window_in_objects = 1.9f;
}

/// The whole picture, or else tiles of it if that would leave its objects too small.
Geometry choose_detector_geometry(const TemplateRequest& request, const SizeRule& sizes, bool keeps_proportions) {
  Geometry geometry = choose_geometry(request.dataset, request.size, sizes);
  if (keeps_proportions) geometry.fit = Fitting::letterbox;
  const float scale = request.size ? 0 : choose_tile_scale(request.dataset, geometry, sizes.pixels);
  return scale > 0 ? Geometry{{kTileSide, kTileSide}, Fitting::letterbox, scale} : geometry;
}

FittedTemplate fit_detector(const TemplateRequest& request, DetectorRecipe recipe) {
  constexpr Index kFewPictures = 64;
  const Dataset& dataset = request.dataset;
  const ObjectKind& kind = *request.kind;
  const bool is_trained = request.backbone->yolox.has_value();
  const LabelCensus labels = take_census(dataset);
  const TemplateNeeds needs = kind.template_needs(labels);
  recipe.sizes.enlargement = std::max(recipe.sizes.enlargement, needs.enlargement);
  recipe.sizes.pixels *= needs.object_pixels;
  recipe.effort.budget *= needs.budget;
  recipe.effort.epochs.end *= needs.epochs;

  Geometry geometry = choose_detector_geometry(request, recipe.sizes, needs.keeps_proportions);
  if (geometry.tile_scale > 0) {
    recipe.effort.epochs.begin = 1;
  } else if (is_trained && dataset.training.size() < kFewPictures && needs.extras == 0) {
    // Shapes are new to it, and take all the steps that they can get.
    go_gently(recipe);
    geometry = choose_detector_geometry(request, recipe.sizes, needs.keeps_proportions);
  }
  const std::vector<Anchor> shapes = box_shapes(dataset, geometry);
  const float small = object_side(shapes, 0.25);
  const float large = object_side(shapes, 0.98);
  const bool turns = has_no_upright(dataset, kind, needs.has_front);

  const auto classes = static_cast<int>(dataset.names.size());
  const auto prototypes = static_cast<int>(needs.prototypes * static_cast<float>(recipe.width));
  const HeadNeeds wanted = {.finest = small < 10   ? recipe.finest_stride
                                      : small < 64 ? 8
                                                   : 16,
                            .coarsest = large < 80 ? 16 : 32,
                            .outputs = nn::Boxes::kSides + classes + prototypes + needs.extras,
                            .prototypes = prototypes,
                            .width = recipe.width};
  LayerStack net;
  const DetectorLayers layers =
      add_detector(net, *request.backbone, wanted, request.from_scratch ? 1 : recipe.trained_rate);
  net.add(kind.template_needs(labels, layers.prototypes).head);
  nn::Boxes& head = *layer_as<nn::Boxes>(net.layers.back().op);
  head.from = layers.levels;
  head.classes = classes;
  if (is_trained) head.coding = nn::Boxes::Coding::centre;
  head.windows = recipe.windows;
  head.windows.side =
      round_up(std::max(static_cast<int>(std::ceil(recipe.window_in_objects * large)), head.windows.side), 32);
  head.windows.quarter_turns = turns;

  FittedTemplate fitted = with_modern_recipe(request, recipe.effort, layers.backbone, geometry, std::move(net.layers));
  fitted.model.recipe.augmentation.mosaic = true;
  fitted.model.preprocessing.align_corners = !is_trained;
  fitted.remark = fmt::format("; most objects are {:.0f} to {:.0f} pixels there, so its head has strides {} to {}{}",
                              object_side(shapes, 0.05), large, wanted.finest, wanted.coarsest,
                              turns ? "; they point every way, so pictures are turned too" : "");
  return fitted;
}

FittedTemplate fit_pretrained_classifier(const TemplateRequest& request, Range sides, const Effort& effort) {
  if (request.backbone->yolox)
    fail("{} is a detector, but {} is data for a classifier; give another backbone, or none", request.backbone->name,
         request.dataset.source);
  // Small pictures are enlarged, or the backbone would shrink them to a single cell.
  const auto side =
      static_cast<int>(std::clamp<Index>(round_up(shorter_side(request.dataset), 32), sides.begin, sides.end));
  const Size size = request.size.value_or(Size{side, side});
  LayerStack net;
  const Features features = request.backbone->add_to(net, 32, static_cast<int>(request.dataset.names.size()));
  FittedTemplate fitted =
      with_modern_recipe(request, effort, features, {size, Fitting::centre_crop}, std::move(net.layers));
  Augmentation& augmentation = fitted.model.recipe.augmentation;
  augmentation.angle = 10;
  augmentation.aspect = 1.15f;
  augmentation.min_crop.pixels = std::max(size.width, size.height);
  augmentation.max_crop.pixels = std::max(size.width, size.height) * 7 / 5;
  augmentation.label_smoothing = 0.1f;
  return fitted;
}

}  // namespace

FittedTemplate fit_small_detector(const TemplateRequest& request) {
  return fit_detector(request, request.backbone->yolox ? recipe_on_detector() : recipe_on_classifier());
}

FittedTemplate fit_large_detector(const TemplateRequest& request) {
  DetectorRecipe recipe = request.backbone->yolox ? recipe_on_detector() : recipe_on_classifier();
  recipe.sizes.least = 416;
  recipe.sizes.most = 896;
  recipe.sizes.pixels = 48;
  recipe.width *= 2;
  recipe.effort.batch = 16;
  recipe.effort.rate = 0.002f;
  recipe.effort.budget = 50;
  recipe.effort.epochs = {10, request.backbone->yolox ? 150 : 300};
  return fit_detector(request, recipe);
}

FittedTemplate fit_small_classifier(const TemplateRequest& request) {
  return fit_pretrained_classifier(request, /*sides=*/{128, 224},
                                   {.frozen_stride = 16, .batch = 16, .rate = 0.001f, .budget = 1, .epochs = {3, 100}});
}

FittedTemplate fit_large_classifier(const TemplateRequest& request) {
  return fit_pretrained_classifier(
      request, /*sides=*/{160, 288},
      {.frozen_stride = 8, .batch = 32, .rate = 0.0005f, .budget = 50, .epochs = {10, 100}});
}

}  // namespace darkling

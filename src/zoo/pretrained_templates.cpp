// The templates that start from a backbone. docs/training.md gives the reasons for their recipe.
#include "base/error.hpp"
#include "data/fit.hpp"
#include "zoo/templates.hpp"

namespace darkling {
namespace {

/// Where the recipes of `small` and `large` differ.
struct Effort {
  int frozen_stride;  // The stages up to this one keep their weights.
  int batch;
  float rate;
  double budget;  // In units of kOperationBudget.
  Range epochs;
};

/// AdamW with clipping and an average of the weights, which is the field's usual recipe.
FittedTemplate with_modern_recipe(const TemplateRequest& request, const Effort& effort, const Features& features,
                                  const Geometry& geometry, std::vector<Layer> layers) {
  const Recipe recipe = {.sequences = effort.batch,
                         .schedule = {.rate = effort.rate},
                         .optimiser = {.method = Optimiser::Method::adamw, .decay = 0.05f, .beta2 = 0.99f},
                         .augmentation = {.hue = 0.015f, .saturation = 1.3f, .exposure = 1.3f},
                         .clip_norm = 10,
                         .average_span = 0.03f,
                         .frozen_layers = request.from_scratch ? 0 : features.at(effort.frozen_stride) + 1,
                         .precision = Precision::automatic,
                         .backbone = std::string(request.from_scratch ? "" : request.backbone->name)};
  return {.model = picture_model(geometry, std::move(layers), recipe),
          .warm_up = WarmUp::pretrained,
          .epochs = effort.epochs,
          .budget = effort.budget * kOperationBudget};
}

/// What a detector's layers have to give.
struct HeadNeeds {
  int finest;  // Strides.
  int coarsest;
  int outputs;
  int prototypes;
  int width;  // Of the layers that are new.
};

struct DetectorLayers {
  Features backbone;
  nn::References levels;  // The layers that predict.
  int prototypes = 0;
};

/// A step of a feature pyramid: adds the coarser level, which has `coarser_width` channels, to some finer features.
int add_lateral(LayerStack& net, int coarser, int coarser_width, int features, int width) {
  net.route({coarser});
  if (width != coarser_width) net.convolution(width, 1);
  const int enlarged = net.upsample();
  net.route({features});
  net.convolution(width, 1);
  net.shortcut(enlarged);
  return net.convolution(width, 3);
}

/// A classifier's first layers under a new feature pyramid. For prototypes, that goes on to stride 4.
DetectorLayers add_new_detector(LayerStack& net, const TemplateRequest& request, const HeadNeeds& needs) {
  constexpr float kBackboneRate = 0.1f;  // Of that of the new layers.
  DetectorLayers layers = {request.backbone->add_to(net, needs.coarsest, {}), {}};
  for (Layer& layer : net.layers) {
    if (!request.from_scratch && !layer.name.empty()) layer.recipe.rate = kBackboneRate;
  }
  net.convolution(needs.width, 1);
  int level = net.convolution(needs.width, 3);
  for (int stride = needs.coarsest; stride >= (needs.prototypes > 0 ? 4 : needs.finest); stride /= 2) {
    // The finest maps are the dearest.
    const int width = stride < 8 ? needs.width / 2 : needs.width;
    if (stride < needs.coarsest) level = add_lateral(net, level, needs.width, layers.backbone.at(stride), width);
    if (stride < needs.finest) continue;
    net.convolution(width, 3);
    layers.levels.insert(layers.levels.begin(), net.projection(needs.outputs));
  }
  if (needs.prototypes > 0) {
    if (needs.finest == 4) net.route({level});
    layers.prototypes = net.projection(needs.prototypes);
  }
  return layers;
}

DetectorLayers add_trained_detector(LayerStack& net, YoloxSize size, const HeadNeeds& needs) {
  constexpr float kTrainedRate = 0.3f;  // Of that of the layers that predict.
  const YoloxLayers yolox = add_yolox(net, size, needs.finest, needs.coarsest, needs.outputs);
  for (Layer& layer : net.layers) {
    const auto* convolution = layer_as<nn::Convolutional>(layer.op);
    if (convolution != nullptr && convolution->kernel.batch_norm) layer.recipe.rate = kTrainedRate;
  }
  DetectorLayers layers = {yolox.backbone, yolox.levels};
  if (needs.prototypes > 0) {
    add_lateral(net, yolox.finest_features, 4 * size.width, yolox.backbone.at(4), needs.width / 2);
    layers.prototypes = net.projection(needs.prototypes);
  }
  return layers;
}

/// The whole picture, or else tiles of it if that would leave its objects too small.
Geometry choose_detector_geometry(const TemplateRequest& request, const SizeRule& sizes, bool keeps_proportions) {
  constexpr int kTileSide = 640;
  Geometry geometry = choose_geometry(request.dataset, request.size, sizes);
  if (keeps_proportions) geometry.fit = Fitting::letterbox;
  const float scale = request.size ? 0 : choose_tile_scale(request.dataset, geometry, sizes.pixels);
  return scale > 0 ? Geometry{{kTileSide, kTileSide}, Fitting::letterbox, scale} : geometry;
}

/// A trained detector learns fast, and would soon know its pictures by heart, so they are varied more.
WindowSampling choose_windows(float largest_object, bool is_trained) {
  const auto side = [&](float objects, float least) {
    return round_up(static_cast<int>(std::ceil(std::max(objects * largest_object, least))), 32);
  };
  if (!is_trained) return {.side = side(1.75f, 256), .first_scale = 0.55f};
  return {.side = side(1.6f, 224),
          .first_scale = 0.7f,
          .zoom = 1.7f,
          .mosaic_share = 0.7f,
          .mosaic_until = 0.9f,
          .focus = 0.7f,
          .balance = 0.8f};
}

FittedTemplate fit_detector(const TemplateRequest& request, SizeRule sizes, int neck_channels, Effort effort) {
  const Dataset& dataset = request.dataset;
  const ObjectKind& kind = *request.kind;
  const std::optional<YoloxSize>& yolox = request.backbone->yolox;
  const LabelCensus labels = take_census(dataset);
  const TemplateNeeds needs = kind.template_needs(labels);
  sizes.enlargement = std::max(sizes.enlargement, needs.enlargement);
  sizes.pixels *= needs.object_pixels;
  effort.budget *= needs.budget;
  effort.epochs.end *= needs.epochs;

  const Geometry geometry = choose_detector_geometry(request, sizes, needs.keeps_proportions);
  if (geometry.tile_scale > 0) effort.epochs.begin = 1;
  const std::vector<Anchor> shapes = box_shapes(dataset, geometry);
  const float small = object_side(shapes, 0.25);
  const float large = object_side(shapes, 0.98);
  const bool turns = has_no_upright(dataset, kind, needs.has_front);

  const auto classes = static_cast<int>(dataset.names.size());
  const auto prototypes = static_cast<int>(needs.prototypes * static_cast<float>(neck_channels));
  const HeadNeeds wanted = {.finest = small < 10 && !yolox ? 4
                                      : small < 64         ? 8
                                                           : 16,
                            .coarsest = large < 80 ? 16 : 32,
                            .outputs = nn::Boxes::kSides + classes + prototypes + needs.extras,
                            .prototypes = prototypes,
                            .width = neck_channels};
  LayerStack net;
  const DetectorLayers layers =
      yolox ? add_trained_detector(net, *yolox, wanted) : add_new_detector(net, request, wanted);
  net.add(kind.template_needs(labels, layers.prototypes).head);
  nn::Boxes& head = *layer_as<nn::Boxes>(net.layers.back().op);
  head.from = layers.levels;
  head.classes = classes;
  if (yolox) head.coding = nn::Boxes::Coding::centre;
  head.windows = choose_windows(large, yolox.has_value());
  head.windows.quarter_turns = turns;

  FittedTemplate fitted = with_modern_recipe(request, effort, layers.backbone, geometry, std::move(net.layers));
  if (yolox) fitted.model.recipe.augmentation = {.hue = 0.03f, .saturation = 1.5f, .exposure = 1.5f};
  fitted.model.recipe.augmentation.mosaic = true;
  fitted.model.preprocessing.align_corners = !yolox;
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
  if (request.backbone->yolox)
    return fit_detector(request, {.least = 384, .most = 640, .share = 0.5, .pixels = 36, .enlargement = 1.6f},
                        /*neck_channels=*/64,
                        {.frozen_stride = 4, .batch = 8, .rate = 0.003f, .budget = 1, .epochs = {3, 130}});
  return fit_detector(request, {.least = 320, .most = 640, .share = 0.5, .pixels = 27}, /*neck_channels=*/64,
                      {.frozen_stride = 8, .batch = 8, .rate = 0.003f, .budget = 1, .epochs = {3, 130}});
}

FittedTemplate fit_large_detector(const TemplateRequest& request) {
  return fit_detector(request, {.least = 416, .most = 896, .share = 0.5, .pixels = 48}, /*neck_channels=*/128,
                      {.frozen_stride = 8, .batch = 16, .rate = 0.002f, .budget = 50, .epochs = {10, 300}});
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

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

struct Neck {
  nn::References levels;  // The layers that predict.
  int prototypes = 0;
};

/// A feature pyramid: each level adds the coarser one to its own features. For prototypes, it goes on to stride 4.
Neck add_neck(LayerStack& net, const Features& features, int finest, int width, int outputs, int prototypes) {
  Neck neck;
  std::optional<int> coarser;
  for (int stride = features.rbegin()->first; stride >= (prototypes > 0 ? 4 : finest); stride /= 2) {
    // The finest maps are the dearest.
    const int channels = stride < 8 ? width / 2 : width;
    if (coarser) {
      net.route({*coarser});
      if (channels != width) net.convolution(channels, 1);
      coarser = net.upsample();
      net.route({features.at(stride)});
    }
    net.convolution(channels, 1);
    if (coarser) net.shortcut(*coarser);
    coarser = net.convolution(channels, 3);
    if (stride < finest) continue;
    net.convolution(channels, 3);
    neck.levels.insert(neck.levels.begin(), net.projection(outputs));
  }
  if (prototypes > 0) {
    if (finest == 4) net.route({*coarser});
    neck.prototypes = net.projection(prototypes);
  }
  return neck;
}

FittedTemplate fit_detector(const TemplateRequest& request, SizeRule sizes, int neck_channels, Effort effort) {
  constexpr float kBackboneRate = 0.1f;  // Of that of the new layers.
  constexpr float kFirstScale = 0.55f;
  constexpr float kLeastWindow = 256;
  constexpr float kWindowInObjects = 1.75f;  // Against the side of the largest.
  const Dataset& dataset = request.dataset;
  const ObjectKind& kind = *request.kind;
  const LabelCensus labels = take_census(dataset);
  const TemplateNeeds needs = kind.template_needs(labels);
  sizes.enlargement = needs.enlargement;
  sizes.pixels *= needs.object_pixels;
  effort.budget *= needs.budget;
  effort.epochs.end *= needs.epochs;

  Geometry geometry = choose_geometry(dataset, request.size, sizes);
  if (needs.keeps_proportions) geometry.fit = Fitting::letterbox;
  const std::vector<Anchor> shapes = box_shapes(dataset, geometry);
  const float small = object_side(shapes, 0.25);
  const float large = object_side(shapes, 0.98);
  const int finest = small < 10 ? 4 : small < 64 ? 8 : 16;
  const int coarsest = large < 80 ? 16 : 32;
  const bool turns = has_no_upright(dataset, kind, needs.has_front);

  LayerStack net;
  const Features features = request.backbone->add_to(net, coarsest, {});
  for (Layer& layer : net.layers) {
    if (!request.from_scratch && !layer.name.empty()) layer.recipe.rate = kBackboneRate;
  }
  const auto classes = static_cast<int>(dataset.names.size());
  const auto prototypes = static_cast<int>(needs.prototypes * static_cast<float>(neck_channels));
  const Neck neck = add_neck(net, features, finest, neck_channels,
                             nn::Boxes::kSides + classes + prototypes + needs.extras, prototypes);
  net.add(kind.template_needs(labels, neck.prototypes).head);
  nn::Boxes& head = *layer_as<nn::Boxes>(net.layers.back().op);
  head.from = neck.levels;
  head.classes = classes;
  head.windows = {.side = round_up(static_cast<int>(std::ceil(std::max(kWindowInObjects * large, kLeastWindow))), 32),
                  .first_scale = kFirstScale,
                  .quarter_turns = turns};

  FittedTemplate fitted = with_modern_recipe(request, effort, features, geometry, std::move(net.layers));
  fitted.model.recipe.augmentation.mosaic = true;
  fitted.remark = fmt::format("; most objects are {:.0f} to {:.0f} pixels there, so its head has strides {} to {}{}",
                              object_side(shapes, 0.05), large, finest, coarsest,
                              turns ? "; they point every way, so pictures are turned too" : "");
  return fitted;
}

FittedTemplate fit_pretrained_classifier(const TemplateRequest& request, Range sides, const Effort& effort) {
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

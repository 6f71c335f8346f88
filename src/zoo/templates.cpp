#include "zoo/templates.hpp"

#include "base/error.hpp"
#include "base/text.hpp"
#include "data/sampler.hpp"
#include "zoo/anchors.hpp"
#include "zoo/architectures.hpp"

namespace darkling {
namespace {

/// SGD with momentum, as Darknet has it.
Recipe darknet_recipe(int batch, float rate, const Augmentation& augmentation) {
  return {
      .sequences = batch, .schedule = {.rate = rate}, .optimiser = {.decay = 0.0005f}, .augmentation = augmentation};
}

FittedTemplate fit_nano(const TemplateRequest& request) {
  constexpr int kManyCells = 2000;
  const Geometry geometry = choose_geometry(request.dataset, request.size, {.least = 224, .most = 448});
  const std::vector<Anchor> shapes = box_shapes(request.dataset, geometry);
  const float small = object_side(shapes, 0.05);
  const float large = object_side(shapes, 0.98);
  const int finest = small < 10 ? 4 : small < 48 ? 8 : 16;
  const int coarsest = std::max(2 * finest, large < 32 ? 8 : large < 112 ? 16 : 32);
  const int heads = std::countr_zero(static_cast<unsigned>(coarsest / finest)) + 1;
  // At first every cell claims an object, and their gradients add up. Over many cells, that jolt ends in divergence.
  const bool dense = (geometry.size.width / finest) * (geometry.size.height / finest) > kManyCells;
  // Twice this rate can diverge, and a run this short gains nothing from stronger augmentation.
  const Recipe recipe =
      darknet_recipe(16, dense ? 0.001f : 0.002f, {.hue = 0.02f, .saturation = 1.2f, .exposure = 1.2f});
  const AnchoredClasses classes = {static_cast<int>(request.dataset.names.size()), cluster_anchors(shapes, 3 * heads)};
  return {.model = picture_model(geometry, nano_layers(classes, finest), recipe),
          .remark = fmt::format("; most objects are {:.0f} to {:.0f} pixels there, so its heads have strides {} to {}",
                                small, large, finest, coarsest),
          .warm_up = dense ? WarmUp::gentle : WarmUp::from_scratch,
          .epochs = {0, 160}};
}

template <std::vector<Layer> (*kLayers)(const AnchoredClasses&), int kHeads>
FittedTemplate fit_published(const TemplateRequest& request) {
  const Dataset& dataset = request.dataset;
  const Geometry geometry = choose_geometry(dataset, request.size, {.least = 416, .most = 608});
  const auto classes = static_cast<int>(dataset.names.size());
  // Darknet cannot combine a letterbox with a mosaic.
  Recipe recipe = darknet_recipe(
      64, 0.00261f, {.hue = 0.05f, .saturation = 1.5f, .exposure = 1.5f, .mosaic = geometry.fit != Fitting::letterbox});
  recipe.subdivisions = 4;
  return {.model = picture_model(
              geometry, kLayers({classes, cluster_anchors(box_shapes(dataset, geometry), 3 * kHeads)}), recipe),
          // The rule of thumb among Darknet's users.
          .steps = std::max<Index>({6000, Index{2000} * classes, dataset.training.size()})};
}

FittedTemplate fit_classifier(const TemplateRequest& request) {
  constexpr int kLargestSide = 128;
  constexpr Index kManySamples = 5000;
  const Dataset& dataset = request.dataset;
  const int side = std::clamp(shorter_side(dataset), 8, kLargestSide);
  const Size size = request.size.value_or(Size{side, side});
  const int longer = std::max(size.width, size.height);
  const Example& first = dataset.training.examples.front();
  // IDX sets are centred and plentiful, and mirroring would spoil digits.
  Augmentation augmentation = first.pack ? Augmentation{.flip = false}
                                         : Augmentation{.hue = 0.02f, .saturation = 1.3f, .exposure = 1.3f, .angle = 7};
  augmentation.min_crop.pixels = longer;
  augmentation.max_crop.pixels = first.pack ? longer + longer / 14 : longer * 4 / 3;
  ModelSpec model =
      picture_model({size, Fitting::centre_crop}, classifier_layers(static_cast<int>(dataset.names.size()), longer),
                    darknet_recipe(dataset.training.size() > kManySamples ? 64 : 32, 0.1f, augmentation));
  if (first.pack && first.pack->shape.size() == 3) model.input.channels = 1;
  return {.model = std::move(model), .epochs = {1, 150}};
}

FittedTemplate fit_characters(const TemplateRequest& request) {
  constexpr int kSymbols = 256;
  if (request.size) fail("{}: is text, which has no size; leave out --size", request.dataset.source);
  const Recipe recipe = {.sequences = 48,
                         .time_steps = 64,
                         .schedule = {.rate = 0.005f},
                         .optimiser = {.method = Optimiser::Method::adam, .decay = 0.000002f}};
  return {.model = {.input = {kSymbols, 1, 1}, .layers = character_layers(kSymbols), .recipe = recipe},
          .epochs = {0, 20},
          // Winograd's method does not help here.
          .budget = kOperationBudget / 2};
}

std::string_view purpose_of(const Dataset& dataset) {
  return dataset.form == DataForm::text         ? "character model"
         : dataset.labels == LabelLevel::object ? "detector"
                                                : "classifier";
}

// The first for each purpose is the default.
constexpr auto kTemplates = std::to_array<Template>({
    {"small", "detector", fit_small_detector, "mobilenetv4", "yolox-nano"},
    {"large", "detector", fit_large_detector, "resnet18", "yolox-s"},
    {"small", "classifier", fit_small_classifier, "mobilenetv4"},
    {"large", "classifier", fit_large_classifier, "resnet50"},
    {"nano", "detector", fit_nano},
    {"yolov4-tiny", "detector", fit_published<yolov4_tiny_layers, 2>},
    {"yolov4-tiny-3l", "detector", fit_published<yolov4_tiny_layers, 3>},
    {"yolov7-tiny", "detector", fit_published<yolov7_tiny_layers, 3>},
    {"classifier", "classifier", fit_classifier},
    {"char-rnn", "character model", fit_characters},
});

/// Tiny pictures by the ten thousand teach a small network more in its time than a backbone brings along.
bool suits_backbone(const Dataset& dataset) {
  if (dataset.form != DataForm::pictures || dataset.training.examples.front().pack) return false;
  return dataset.labels == LabelLevel::object || shorter_side(dataset) >= 64 || dataset.training.size() < 10'000;
}

/// A cosine, after a warm-up.
void set_schedule(Schedule& schedule, Index steps, WarmUp warm_up) {
  const Index least_burn_in = warm_up == WarmUp::gentle ? std::min<Index>(steps / 4, 100) : 0;
  schedule.policy = Schedule::Policy::sgdr;
  schedule.length = static_cast<int>(steps);
  schedule.burn_in =
      static_cast<int>(warm_up == WarmUp::pretrained ? std::min<Index>(steps / 20, 500)
                                                     : std::clamp<Index>(steps / 15, least_burn_in, 1000));
  schedule.power = warm_up == WarmUp::pretrained ? 1 : warm_up == WarmUp::gentle ? 4 : 2;
}

/// The count for the templates that start from nothing.
Index steps_from_scratch(const FittedTemplate& fitted, const Network& network, Index samples) {
  constexpr Index kFewest = 1000;
  constexpr Index kGrain = 100;
  const Index batch = network.recipe.batch();
  const auto steps = static_cast<Index>(fitted.budget / forward_operations(network.graph)) / batch;
  const Index bounded =
      std::clamp(steps, fitted.epochs.begin * samples / batch, std::max(kFewest, fitted.epochs.end * samples / batch));
  return std::max(kFewest, bounded / kGrain * kGrain);
}

}  // namespace

ModelSpec picture_model(const Geometry& geometry, std::vector<Layer> layers, const Recipe& recipe) {
  return {.input = {3, geometry.size.height, geometry.size.width},
          .preprocessing = {.fit = geometry.fit, .tiling = {geometry.tile_scale}},
          .layers = std::move(layers),
          .recipe = recipe};
}

std::vector<std::string> template_names() {
  std::vector<std::string> names;
  for (const Template& one : kTemplates) {
    if (std::ranges::count(names, one.name) == 0) names.emplace_back(one.name);
  }
  return names;
}

const Template& find_template(std::string_view name, const Dataset& dataset, bool for_weights) {
  if (dataset.form == DataForm::arrays)
    fail("{}: the templates are for pictures and text, so this data needs a cfg", dataset.source);
  for (const Template& one : kTemplates) {
    const bool is_default = one.backbone.empty() || (!for_weights && suits_backbone(dataset));
    if (one.purpose == purpose_of(dataset) && (name.empty() ? is_default : one.name == name)) return one;
  }
  const auto* named = std::ranges::find(kTemplates, name, &Template::name);
  if (named == kTemplates.end())
    fail("there is no template {}; there are: {}", excerpt(name), join(template_names(), ", "));
  fail("{}: is data for a {}, but the template {} is a {}", dataset.source, purpose_of(dataset), name, named->purpose);
}

FittedTemplate fill_template(const Template& chosen, const TemplateRequest& request, const TrainOptions& options) {
  FittedTemplate fitted = chosen.fit(request);
  fitted.model.source = fitted.model.origin.place = fmt::format("the {} template", chosen.name);
  Recipe& recipe = fitted.model.recipe;
  if (options.batch) set_batch(recipe, *options.batch, recipe.sequences / recipe.subdivisions);

  const Network network = build_network(fitted.model, request.size);
  const Index samples = epoch_size(request.dataset.training, network);
  if (const auto asked = steps_asked_for(options, samples, recipe.batch())) fitted.steps = asked;
  if (!fitted.steps)
    fitted.steps = fitted.warm_up == WarmUp::pretrained
                       ? affordable_steps(network, samples, fitted.budget, fitted.epochs, fitted.enough_steps)
                       : steps_from_scratch(fitted, network, samples);
  set_schedule(recipe.schedule, *fitted.steps, fitted.warm_up);
  return fitted;
}

}  // namespace darkling

#include "zoo/templates.hpp"

#include <cmath>

#include "base/text.hpp"
#include "darkling/train.hpp"
#include "tasks/registry.hpp"
#include "zoo/anchors.hpp"
#include "zoo/architectures.hpp"
#include "zoo/budget.hpp"
#include "zoo/survey.hpp"

namespace darkling {
namespace {

Draft draft_nano(const DraftRequest& request) {
  const Dataset& dataset = request.dataset;
  const std::optional<Size> size = request.size;
  const Geometry geometry = choose_geometry(dataset, size, {224, 448});
  const std::vector<Anchor> shapes = box_shapes(dataset, geometry);
  const float small = object_side(shapes, 0.05);
  const float large = object_side(shapes, 0.98);
  const int finest = small < 10 ? 4 : small < 48 ? 8 : 16;
  const int coarsest = std::max(2 * finest, large < 32 ? 8 : large < 112 ? 16 : 32);
  const int heads = std::countr_zero(static_cast<unsigned>(coarsest / finest)) + 1;
  // At first every cell claims an object, and their gradients add up. Over many cells, that jolt ends in divergence.
  const bool dense = (geometry.size.width / finest) * (geometry.size.height / finest) > 2000;
  return {.input = {3, geometry.size.height, geometry.size.width},
          .layers = nano_layers({static_cast<int>(dataset.names.size()), cluster_anchors(shapes, 3 * heads)}, finest),
          // Twice this rate can diverge, and a run this short gains nothing from stronger augmentation.
          .keys = fmt::format("learning_rate={} saturation=1.2 exposure=1.2 hue=.02 {}", dense ? 0.001 : 0.002,
                              geometry.letterbox ? "letter_box=1" : ""),
          .epochs = {0, 160},
          .remark = fmt::format("; most objects are {:.0f} to {:.0f} pixels there, so its heads have strides {} to {}",
                                small, large, finest, coarsest),
          .starts_gently = dense};
}

template <std::string (*kLayers)(const DetectorSpec&), int kHeads>
Draft draft_published(const DraftRequest& request) {
  const Dataset& dataset = request.dataset;
  const std::optional<Size> size = request.size;
  const Geometry geometry = choose_geometry(dataset, size, {416, 608});
  const auto classes = static_cast<int>(dataset.names.size());
  return {.input = {3, geometry.size.height, geometry.size.width},
          .layers = kLayers({classes, cluster_anchors(box_shapes(dataset, geometry), 3 * kHeads)}),
          .batch = 64,
          .subdivisions = 4,
          // Darknet cannot combine a letterbox with a mosaic.
          .keys = fmt::format("learning_rate=0.00261 saturation=1.5 exposure=1.5 hue=.05 {}",
                              geometry.letterbox ? "letter_box=1" : "mosaic=1"),
          // The rule of thumb among Darknet's users.
          .steps = std::max<Index>({6000, Index{2000} * classes, dataset.training.size()})};
}

Draft draft_classifier(const DraftRequest& request) {
  const Dataset& dataset = request.dataset;
  const std::optional<Size> size = request.size;
  constexpr int kLargestSide = 128;
  const int side = std::clamp(shorter_side(dataset), 8, kLargestSide);
  const Example& first = dataset.training.examples.front();
  const Shape input = {first.pack && first.pack->shape.size() == 3 ? 1 : 3, size ? size->height : side,
                       size ? size->width : side};
  const int longer = std::max(input.width, input.height);
  // IDX sets are centred and plentiful, and mirroring would spoil digits.
  const std::string variety =
      first.pack ? fmt::format("flip=0 max_crop={}", longer + longer / 14)
                 : fmt::format("max_crop={} angle=7 saturation=1.3 exposure=1.3 hue=.02", longer * 4 / 3);
  return {.input = input,
          .layers = classifier_layers(static_cast<int>(dataset.names.size()), longer),
          .batch = dataset.training.size() > 5000 ? 64 : 32,
          .keys = fmt::format("learning_rate=0.1 min_crop={} {}", longer, variety),
          .epochs = {1, 150}};
}

Draft draft_characters(const DraftRequest& request) {
  const Dataset& dataset = request.dataset;
  const std::optional<Size> size = request.size;
  constexpr int kSymbols = 256;
  if (size) fail("{}: is text, which has no size; leave out --size", dataset.source);
  return {.input = {kSymbols, 1, 1},
          .layers = character_layers(kSymbols),
          .batch = 48,
          .keys = "time_steps=64 adam=1 learning_rate=0.005",
          .epochs = {0, 20},
          .time_steps = 64,
          .decay = 0.000002f,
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
    {"small", "detector", draft_small_detector, "mobilenetv4"},
    {"large", "detector", draft_large_detector, "resnet18"},
    {"small", "classifier", draft_small_classifier, "mobilenetv4"},
    {"large", "classifier", draft_large_classifier, "resnet50"},
    {"nano", "detector", draft_nano},
    {"yolov4-tiny", "detector", draft_published<yolov4_tiny_layers, 2>},
    {"yolov4-tiny-3l", "detector", draft_published<yolov4_tiny_layers, 3>},
    {"yolov7-tiny", "detector", draft_published<yolov7_tiny_layers, 3>},
    {"classifier", "classifier", draft_classifier},
    {"char-rnn", "character model", draft_characters},
});

/// Tiny pictures by the ten thousand teach a small network more in its time than a backbone brings along.
bool suits_backbone(const Dataset& dataset) {
  if (dataset.form != DataForm::pictures || dataset.training.examples.front().pack) return false;
  return dataset.labels == LabelLevel::object || shorter_side(dataset) >= 64 || dataset.training.size() < 10'000;
}

std::string write_cfg(const Draft& draft, Index steps) {
  const Index burn_in =
      draft.is_pretrained
          ? std::min<Index>(steps / 20, 500)
          : std::clamp<Index>(steps / 15, draft.starts_gently ? std::min<Index>(steps / 4, 100) : 0, 1000);
  const std::string keys = fmt::format(
      "width={} height={} channels={} batch={} subdivisions={} max_batches={} policy=sgdr burn_in={} power={} "
      "momentum=0.9 decay={} {}",
      draft.input.width, draft.input.height, draft.input.channels, draft.batch, draft.subdivisions, steps, burn_in,
      draft.is_pretrained   ? 1
      : draft.starts_gently ? 4
                            : 2,
      draft.decay, draft.keys);
  std::string text = "[net]\n";
  for (const std::string_view key : split_words(keys, " ")) text += fmt::format("{}\n", key);
  return text + draft.layers;
}

/// The count for the templates that start from nothing.
Index steps_from_scratch(const Draft& draft, Index samples, double operations) {
  constexpr Index kFewest = 1000;
  const auto steps = static_cast<Index>(draft.budget / operations) / draft.rows();
  const Index bounded = std::clamp(steps, draft.epochs.begin * samples / draft.rows(),
                                   std::max(kFewest, draft.epochs.end * samples / draft.rows()));
  return std::max(kFewest, bounded / 100 * 100);
}

}  // namespace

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

std::optional<Index> steps_asked_for(const TrainOptions& options, Index samples, int batch) {
  if (!options.epochs) return options.steps;
  return static_cast<Index>(std::min(std::ceil(*options.epochs * static_cast<double>(samples) / batch), 0x1p31 - 1));
}

CfgFile fill_template(const Template& chosen, const DraftRequest& request, const TrainOptions& options,
                      std::string& remark) {
  const std::string origin = fmt::format("the {} template", chosen.name);
  const Index samples = request.dataset.training.size();
  Draft draft = chosen.draft(request);
  if (options.batch) {
    draft.subdivisions = subdivisions_for(*options.batch, draft.batch / draft.subdivisions);
    draft.batch = *options.batch;
  }
  const Network network = build_network(parse_cfg(write_cfg(draft, 1), origin));
  std::optional<Index> steps = steps_asked_for(options, samples, network.recipe.batch());
  if (!steps) steps = draft.steps;
  if (!steps)
    steps = draft.is_pretrained ? affordable_steps(network, samples, draft.budget, draft.epochs)
                                : steps_from_scratch(draft, samples, forward_operations(network.graph));
  remark = draft.remark;
  return parse_cfg(write_cfg(draft, *steps), origin);
}

}  // namespace darkling

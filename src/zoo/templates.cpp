#include "zoo/templates.hpp"

#include <cmath>

#include "base/text.hpp"
#include "darkling/train.hpp"
#include "tasks/registry.hpp"
#include "zoo/anchors.hpp"
#include "zoo/architectures.hpp"

namespace darkling {
namespace {

// The forward operations of a whole run that two cores get through in under ten minutes.
constexpr double kOperationBudget = 24e12;

float quantile(std::vector<float> values, double share) {
  const auto at = values.begin() + static_cast<Index>(share * static_cast<double>(values.size() - 1));
  std::ranges::nth_element(values, at);
  return *at;
}

template <class Measure>
std::vector<float> measure_pictures(const Dataset& dataset, const Measure& measure) {
  std::vector<float> values;
  for (const Example& example : dataset.training.examples) {
    values.push_back(measure(static_cast<float>(example.size.width), static_cast<float>(example.size.height)));
  }
  return values;
}

struct Geometry {
  Size size;
  bool letterbox = false;
};

/// In input pixels.
std::vector<Anchor> box_shapes(const Dataset& dataset, const Geometry& geometry) {
  std::vector<Anchor> shapes;
  for (const Example& example : dataset.training.examples) {
    const Anchor picture = {static_cast<float>(example.size.width), static_cast<float>(example.size.height)};
    Anchor shown = {static_cast<float>(geometry.size.width), static_cast<float>(geometry.size.height)};
    const float scale = std::min(shown.width / picture.width, shown.height / picture.height);
    if (geometry.letterbox) shown = {picture.width * scale, picture.height * scale};
    for (const Instance& one : example.instances)
      shapes.push_back({std::max(one.box.width * shown.width, 1.0f), std::max(one.box.height * shown.height, 1.0f)});
  }
  if (shapes.empty()) fail("{}: has no boxes in its training set; a detector needs some", dataset.source);
  return shapes;
}

/// The side of the square as large as the box at this share of all boxes.
float object_side(std::span<const Anchor> shapes, double share) {
  std::vector<float> sides;
  for (const Anchor shape : shapes) sides.push_back(std::sqrt(shape.width * shape.height));
  return quantile(sides, share);
}

/// The typical picture's proportions, and just enough pixels for the small objects, from `least` to `most` a side.
Geometry choose_geometry(const Dataset& dataset, std::optional<Size> size, float least, float most) {
  constexpr float kSmallObject = 20;
  const std::vector<float> aspects =
      measure_pictures(dataset, [](float width, float height) { return width / height; });
  const float stretch = std::sqrt(std::clamp(quantile(aspects, 0.5), 0.25f, 4.0f));
  const auto of_side = [&](float side) {
    const auto whole = [](float length) { return 32 * std::max(2, static_cast<int>(std::lround(length / 32))); };
    return Size{whole(side * stretch), whole(side / stretch)};
  };
  // Stretching copes with portrait beside landscape, but not with much more.
  Geometry geometry = {size.value_or(of_side(most)), quantile(aspects, 0.95) > 3.5f * quantile(aspects, 0.05)};
  if (size) return geometry;
  const float own_side =
      quantile(measure_pictures(dataset, [](float width, float height) { return std::sqrt(width * height); }), 0.5);
  const float wanted = most * kSmallObject / object_side(box_shapes(dataset, geometry), 0.05);
  geometry.size = of_side(std::min(std::clamp(wanted, least, most), std::max(own_side, least / 2)));
  return geometry;
}

struct Draft {
  Shape input;
  std::string layers;
  int batch = 16;
  int subdivisions = 1;
  std::string keys;
  std::optional<Index> steps = {};  // By default, as the budget allows.
  Range epochs = {};                // Bounds on that.
  std::string remark = {};
  int time_steps = 1;
  float decay = 0.0005f;
  double budget = kOperationBudget;
  bool starts_gently = false;

  Index rows() const { return Index{batch} * time_steps; }
};

Draft draft_nano(const Dataset& dataset, std::optional<Size> size) {
  const Geometry geometry = choose_geometry(dataset, size, 224, 448);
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
Draft draft_published(const Dataset& dataset, std::optional<Size> size) {
  const Geometry geometry = choose_geometry(dataset, size, 416, 608);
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

Draft draft_classifier(const Dataset& dataset, std::optional<Size> size) {
  constexpr int kLargestSide = 128;
  const auto own = static_cast<int>(
      quantile(measure_pictures(dataset, [](float width, float height) { return std::min(width, height); }), 0.5));
  const int side = std::clamp(own, 8, kLargestSide);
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

Draft draft_characters(const Dataset& dataset, std::optional<Size> size) {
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

struct Template {
  std::string_view name;
  std::string_view purpose;
  Draft (*draft)(const Dataset&, std::optional<Size>);
};

std::string_view purpose_of(const Dataset& dataset) {
  return dataset.form == DataForm::text           ? "character model"
         : dataset.labels == LabelKind::instances ? "detector"
                                                  : "classifier";
}

// The first for each purpose is the default.
constexpr auto kTemplates = std::to_array<Template>({
    {"nano", "detector", draft_nano},
    {"yolov4-tiny", "detector", draft_published<yolov4_tiny_layers, 2>},
    {"yolov4-tiny-3l", "detector", draft_published<yolov4_tiny_layers, 3>},
    {"yolov7-tiny", "detector", draft_published<yolov7_tiny_layers, 3>},
    {"classifier", "classifier", draft_classifier},
    {"char-rnn", "character model", draft_characters},
});

const Template& find_template(std::string_view name, const Dataset& dataset) {
  if (dataset.form == DataForm::arrays)
    fail("{}: the templates are for pictures and text, so this data needs a cfg", dataset.source);
  const auto* found = name.empty() ? std::ranges::find(kTemplates, purpose_of(dataset), &Template::purpose)
                                   : std::ranges::find(kTemplates, name, &Template::name);
  if (found == kTemplates.end())
    fail("there is no template {}; there are: {}", excerpt(name), join(template_names(), ", "));
  if (found->purpose != purpose_of(dataset)) {
    fail("{}: is data for a {}, but the template {} is a {}", dataset.source, purpose_of(dataset), name,
         found->purpose);
  }
  return *found;
}

std::string write_cfg(const Draft& draft, Index steps) {
  const Index burn_in = std::clamp<Index>(steps / 15, draft.starts_gently ? std::min<Index>(steps / 4, 100) : 0, 1000);
  const std::string keys = fmt::format(
      "width={} height={} channels={} batch={} subdivisions={} max_batches={} policy=sgdr burn_in={} power={} "
      "momentum=0.9 decay={} {}",
      draft.input.width, draft.input.height, draft.input.channels, draft.batch, draft.subdivisions, steps, burn_in,
      draft.starts_gently ? 4 : 2, draft.decay, draft.keys);
  std::string text = "[net]\n";
  for (const std::string_view key : split_words(keys, " ")) text += fmt::format("{}\n", key);
  return text + draft.layers;
}

Index affordable_steps(const Draft& draft, Index samples, double operations) {
  constexpr Index kFewest = 1000;
  const auto steps = static_cast<Index>(draft.budget / operations) / draft.rows();
  const Index bounded = std::clamp(steps, draft.epochs.begin * samples / draft.rows(),
                                   std::max(kFewest, draft.epochs.end * samples / draft.rows()));
  return std::max(kFewest, bounded / 100 * 100);
}

}  // namespace

std::vector<std::string> template_names() {
  std::vector<std::string> names(kTemplates.size());
  std::ranges::transform(kTemplates, names.begin(), [](const Template& one) { return std::string(one.name); });
  return names;
}

FilledTemplate fill_template(std::string_view name, const Dataset& dataset, std::optional<Size> size,
                             std::optional<Index> steps) {
  const Template& chosen = find_template(name, dataset);
  const Draft draft = chosen.draft(dataset, size);
  const Graph graph = build_network(parse_cfg(write_cfg(draft, 1), fmt::format("the {} template", chosen.name))).graph;
  double operations = 0;
  for (ValueId value = 0; value < graph.size(); ++value) operations += graph.operations(value);
  if (!steps) steps = draft.steps ? *draft.steps : affordable_steps(draft, dataset.training.size(), operations);
  const std::string details =
      dataset.form == DataForm::text
          ? fmt::format("{} steps of {} sequences of {} characters", *steps, draft.batch, draft.time_steps)
          : fmt::format("{} classes, {} steps of {}, {:.2f} GFLOP a picture at {}x{}{}", dataset.names.size(), *steps,
                        draft.batch, operations / 1e9, draft.input.width, draft.input.height, draft.remark);
  return {write_cfg(draft, *steps), fmt::format("using the {} template: {}", chosen.name, details)};
}

}  // namespace darkling

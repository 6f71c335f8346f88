#include "tasks/boxes/task.hpp"

#include <algorithm>

#include "formats/darknet/cfg_builder.hpp"
#include "tasks/boxes/loss.hpp"
#include "tasks/instance_task.hpp"

namespace darkling {
namespace {

void read_window_augmentation(Section& section, Augmentation& augmentation) {
  augmentation.windows = true;
  augmentation.zoom = section.real("zoom", 1.4f, {1, 10});
  augmentation.mosaic_share = section.real("mosaic_share", 0.5f, kFraction);
  augmentation.mosaic_until = section.real("mosaic_until", 0.85f, {0.01, 1});
  augmentation.focus = section.real("focus", 0.5f, kFraction);
  augmentation.balance = section.real("balance", 0.5f, kFraction);
  augmentation.window = section.integer("window", 0, {0, kLongestSide});
  augmentation.first_scale = section.real("first_scale", 1, {0.1, 1});
}

ValueId read_boxes(NetworkBuilder& builder) {
  Section& section = builder.section;
  const int classes = section.integer("classes", 1, kClassCount);
  BoxesHead settings;
  settings.candidates = section.integer("top_k", settings.candidates, kPositiveCount);
  settings.score_power = section.real("score_power", settings.score_power, {0, 10});
  settings.overlap_power = section.real("iou_power", settings.overlap_power, {0, 10});
  settings.box_weight = section.real("box_weight", settings.box_weight, kNotNegative);
  settings.class_weight = section.real("class_weight", settings.class_weight, kNotNegative);
  read_window_augmentation(section, builder.network.recipe.augmentation);

  if (builder.network.is_detector())
    section.reject("", "must be the only head that finds objects; list all levels in its layers=");
  std::vector<HeadTensor> tensors;
  for (const int layer : builder.references("layers")) {
    if (std::ranges::count(tensors, layer, &HeadTensor::layer) > 0)
      section.reject("layers", "lists layer {} twice", layer);
    const int needed = BoxesHead::kSides + classes;
    builder.require_channels(layer, needed, fmt::format("{} = 4 sides + {} classes", needed, classes));
    tensors.push_back({layer, builder.output_of(layer), builder.output_of(layer)});
  }
  builder.network.heads.push_back({&boxes_task(), builder.index(), tensors, settings});
  builder.declare_classes(classes, {1, BoxesHead::kSides});
  return tensors.back().reads;
}

Level level_of(const Network& network, const Output& output, std::span<const float> raw = {}) {
  return {output.shape, network.graph.input_shape(), raw};
}

class BoxesTask final : public InstanceTask {
 public:
  BoxesTask() : InstanceTask({{"boxes", "", read_boxes}}, &Scores::ap) {}

  /// Distances in pixels, and scores.
  void activate(const Network& network, const Output& output, std::span<const float> raw,
                std::span<float> out) const override {
    const Level level = level_of(network, output, raw);
    for (int channel = 0; channel < output.shape.channels; ++channel) {
      for (Index cell = 0; cell < output.shape.area(); ++cell) {
        const Index at = level.index(cell, channel);
        out[at] = channel < BoxesHead::kSides ? level.distance(cell, channel) : sigmoid(raw[at]);
      }
    }
  }

  void for_each_candidate(const Network& network, const Output& output, std::span<const float> raw,
                          const Decoding& decoding, const CandidateVisitor& visit) const override {
    const Level level = level_of(network, output, raw);
    const Shape input = network.graph.input_shape();
    const Transform to_pixels = Transform::to_pixels({input.width, input.height});
    std::vector<float> scores(output.head->classes);
    std::vector<float> best(output.shape.area(), -HUGE_VALF);
    for (int k = 0; k < std::ssize(scores); ++k) {
      for (Index cell = 0; cell < std::ssize(best); ++cell) best[cell] = std::max(best[cell], level.logit(cell, k));
    }
    for (Index cell = 0; cell < std::ssize(best); ++cell) {
      if (!(sigmoid(best[cell]) > decoding.threshold)) continue;
      const CentredBox box = decoding.view.undo(to_pixels.undo(level.box(cell)));
      if (!std::isfinite(box.x + box.y + box.area())) continue;
      for (int k = 0; k < std::ssize(scores); ++k) {
        const float score = sigmoid(level.logit(cell, k));
        scores[k] = score > decoding.threshold ? score : 0;
      }
      // There is no objectness, so the best score stands for it.
      visit(box, sigmoid(best[cell]), scores);
    }
  }

  /// Every cell starts with a box of the same size, and with scores as rare as objects are.
  void initialise(const Network& network, const Head& head, std::span<float> parameters) const override {
    constexpr float kObjects = 5;
    constexpr float kQuiet = 0.1f;
    for (const HeadTensor& tensor : head.tensors) {
      const Node& node = network.graph[tensor.reads];
      const auto* convolution = node.as<Convolution>();
      if (convolution == nullptr || !convolution->bias) continue;
      for (float& weight : network.graph.parameters()[convolution->weights].in(parameters)) weight *= kQuiet;
      const float prior = std::min(kObjects / static_cast<float>(head.classes * node.shape.area()), 0.01f);
      std::ranges::fill(network.graph.parameters()[*convolution->bias].in(parameters).subspan(BoxesHead::kSides),
                        std::log(prior));
    }
  }

  double loss(const LossProblem& problem) const override { return boxes_loss(problem); }

  onnx::Value write_activation(onnx::Writer& writer, const Network& network, const Output& output,
                               const onnx::Value& raw) const override {
    const Level level = level_of(network, output);
    const onnx::Value logarithms =
        writer.node("Min", {writer.slice(raw, 1, {0, BoxesHead::kSides}), writer.scalar(Level::kLargestLogarithm)});
    const std::array units = {level.unit(0), level.unit(1), level.unit(2), level.unit(3)};
    return writer.join(
        {writer.node("Mul", {writer.node("Exp", {logarithms}), writer.floats(units, {1, BoxesHead::kSides, 1, 1})}),
         writer.node("Sigmoid", {writer.slice(raw, 1, {BoxesHead::kSides, output.shape.channels})})},
        1);
  }

 private:
  OnnxBoxes write_boxes(onnx::Writer& writer, const Network& network, const Output& output,
                        const onnx::Value& activated) const override {
    const Level level = level_of(network, output);
    const Index cells = output.shape.area();
    const onnx::Value rows = writer.node("Transpose", {writer.reshape(activated, {0, output.shape.channels, cells})},
                                         {{"perm", onnx::Integers{0, 2, 1}}});
    std::vector<float> centres;
    for (Index cell = 0; cell < cells; ++cell) {
      const auto [x, y] = level.centre(cell);
      centres.insert(centres.end(), {x, y, x, y});
    }
    const onnx::Value offsets =
        writer.node("Mul", {writer.slice(rows, 2, {0, BoxesHead::kSides}),
                            writer.floats(std::array{-1.0f, -1.0f, 1.0f, 1.0f}, {BoxesHead::kSides})});
    return {writer.node("Add", {offsets, writer.floats(centres, {1, cells, BoxesHead::kSides})}),
            writer.slice(rows, 2, {BoxesHead::kSides, output.shape.channels}), cells};
  }
};

}  // namespace

const Task& boxes_task() {
  static const BoxesTask kTask;
  return kTask;
}

}  // namespace darkling

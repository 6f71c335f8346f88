#include "tasks/boxes/anchor_free.hpp"
#include "geometry/polygon.hpp"
#include "tasks/boxes/loss.hpp"

namespace darkling {
namespace {

Level level_of(const Output& output, std::span<const float> raw = {}) {
  return {output.shape, output.input, raw, *output.head->as<nn::Boxes>()};
}

std::vector<int> cells_above(const Level& level, float least) {
  std::vector<float> best(level.shape.area(), -HUGE_VALF);
  for (int k = 0; k < level.classes; ++k) {
    for (Index cell = 0; cell < std::ssize(best); ++cell) best[cell] = std::max(best[cell], level.logit(cell, k));
  }
  std::vector<int> cells;
  for (int cell = 0; cell < std::ssize(best); ++cell) {
    if (best[cell] > least) cells.push_back(cell);
  }
  return cells;
}

/// Calls visit(cell, box, best score, scores) for each cell with a score above the threshold.
void for_each_confident_cell(const Level& level, const Passed& passed, const Decoding& decoding, const auto& visit) {
  const Transform to_pixels = Transform::to_pixels({level.input.width, level.input.height});
  const std::vector<int> sought = passed ? std::vector<int>() : cells_above(level, least_logit(decoding.threshold));
  std::vector<float> scores(level.classes);
  for (const int cell : passed.value_or(sought)) {
    for (int k = 0; k < level.classes; ++k) {
      const float score = sigmoid(level.logit(cell, k));
      scores[k] = score > decoding.threshold ? score : 0;
    }
    const float best = std::ranges::max(scores);
    if (best == 0) continue;
    const CentredBox box = decoding.view.undo(to_pixels.undo(level.box(cell)));
    float sum = box.x + box.y + box.area();
    for (int i = 0; i < level.extras; ++i) sum += level.extra(cell, i);
    if (std::isfinite(sum)) visit(cell, box, best, scores);
  }
}

/// Level::distance(), as ONNX nodes.
onnx::Value write_distances(onnx::Writer& writer, const Level& level, const onnx::Value& raw) {
  const auto lengths = [&](Index first) {
    return writer.node("Exp", {writer.node("Min", {writer.slice(raw, 1, {first, nn::Boxes::kSides}),
                                                   writer.scalar(Level::kLargestLogarithm)})});
  };
  const auto in_pixels = [&](const onnx::Value& distances, float strides) {
    const float x = strides * level.stride_x;
    const float y = strides * level.stride_y;
    return writer.node("Mul", {distances, writer.floats(std::array{x, y, x, y}, {1, nn::Boxes::kSides, 1, 1})});
  };
  if (!level.is_centred) return in_pixels(lengths(0), Level::kUnit);
  const onnx::Value halves = writer.linear(lengths(2), 0.5f);
  const onnx::Value shift = writer.slice(raw, 1, {0, 2});
  return in_pixels(writer.join({writer.node("Sub", {halves, shift}), writer.node("Add", {halves, shift})}, 1), 1);
}

}  // namespace

void AnchorFreeHead::activate(const Output& output, std::span<const float> raw, std::span<float> out) const {
  std::copy(raw.begin(), raw.end(), out.begin());
  const Level level = level_of(output, raw);
  for (int channel = 0; output.has_classes && channel < nn::Boxes::kSides + level.classes; ++channel) {
    for (Index cell = 0; cell < output.shape.area(); ++cell) {
      const Index at = level.index(cell, channel);
      out[at] = channel < nn::Boxes::kSides ? level.distance(cell, channel) : sigmoid(raw[at]);
    }
  }
}

void AnchorFreeHead::for_each_candidate(const Output& output, std::span<const float> raw, const Decoding& decoding,
                                        const CandidateVisitor& visit) const {
  if (!output.has_classes) return;
  // There is no objectness, so the best score stands for it.
  for_each_confident_cell(level_of(output, raw), {}, decoding,
                          [&](Index /*cell*/, const auto&... found) { visit(found...); });
}

void AnchorFreeHead::describe(const Source& source, Instance& object) const {
  Instance shape = source.decoding.view.undo(
      Transform::to_pixels(source.network.input_size()).undo(shape_at(source.level, source.cell)));
  object.keypoints = std::move(shape.keypoints);
  object.outline = std::move(shape.outline);
  if (!object.outline.empty()) object.box = bounds_of(object.outline);
}

std::vector<Instance> AnchorFreeHead::decode(const Network& network, const SampleOutputs& outputs,
                                             const Decoding& decoding) const {
  std::vector<Source> sources;
  std::vector<Instance> found;
  for (int i = 0; const Output& output : network.outputs()) {
    const Level level = level_of(output, outputs[i]);
    const auto collect = [&](Index cell, const CentredBox& box, float /*best*/, const std::vector<float>& scores) {
      for (int k = 0; k < level.classes; ++k) {
        if (scores[k] > 0 && decoding.wants(k)) found.push_back({k, box, scores[k], std::ssize(sources)});
      }
      sources.push_back({network, outputs, decoding, level, cell});
    };
    if (output.has_classes) for_each_confident_cell(level, outputs.passed[i], decoding, collect);
    ++i;
  }
  const SuppressionRule rule = {.across_classes = decoding.across_classes};
  if (!suppresses_by_shape()) found = suppress(std::move(found), rule, decoding.overlap);
  for (Instance& object : found) describe(sources[object.identity], object);
  return suppresses_by_shape() ? suppress(std::move(found), rule, decoding.overlap) : std::move(found);
}

Results AnchorFreeHead::results(const Network& network, const SampleOutputs& outputs) const {
  Results results;
  for (int i = 0; const Output& output : network.outputs()) {
    const Level level = level_of(output, outputs[i++]);
    std::vector<float> scores(std::max(level.classes, 0));
    for (Index cell = 0; output.has_classes && cell < level.shape.area(); ++cell) {
      for (int k = 0; k < level.classes; ++k) scores[k] = sigmoid(level.logit(cell, k));
      results.add_box(level.box(cell), scores);
      add_shape({network, outputs, {}, level, cell}, results);
    }
  }
  return results;
}

std::optional<ScoreFilter> AnchorFreeHead::score_filter(const Output& output, float threshold) const {
  if (!output.has_classes) return std::nullopt;
  return ScoreFilter{1, nn::Boxes::kSides, level_of(output).classes, least_logit(threshold)};
}

// Every cell starts with a box of the same size, and with scores as rare as objects are.
void AnchorFreeHead::initialise(const Network& network, const OutputLayer& head, std::span<float> parameters) const {
  constexpr float kObjects = 5;   // In a picture.
  constexpr float kQuiet = 0.1f;  // The weights' share of their usual size.
  constexpr float kHighestPrior = 0.01f;
  for (const HeadTensor& tensor : head.tensors) {
    const Node& node = network.graph[tensor.reads];
    const auto* convolution = node.as<Convolution>();
    if (convolution == nullptr || !convolution->bias || !tensor.has_classes) continue;
    for (float& weight : network.graph.parameters()[convolution->weights].in(parameters)) weight *= kQuiet;
    const float prior = std::min(kObjects / static_cast<float>(head.classes * node.shape.area()), kHighestPrior);
    std::ranges::fill(
        network.graph.parameters()[*convolution->bias].in(parameters).subspan(nn::Boxes::kSides, head.classes),
        std::log(prior));
  }
}

std::vector<AssignedPicture> AnchorFreeHead::assign(const LossProblem& problem) const {
  const nn::Boxes& head = *problem.head.as<nn::Boxes>();
  const Shape input = problem.network.graph.input_shape();
  std::vector<AssignedPicture> pictures(problem.rows());
  problem.threads.run(problem.rows(), [&](Index row, int /*worker*/) {
    AssignedPicture& picture = pictures[row];
    picture.row = row;
    for (std::size_t i = 0; i < problem.outputs.size() && problem.head.tensors[i].has_classes; ++i) {
      picture.levels.emplace_back(problem.shape(i), input, problem.output(row, i), head);
      picture.gradients.push_back(problem.gradient(row, i));
    }
    for (const Instance& truth : problem.truths[row].instances)
      picture.objects.push_back(
          Transform::to_pixels(problem.network.input_size()).apply(as_target(truth, {input.width, input.height})));
    picture.assignments = assign_cells(
        head, picture.levels, picture.objects,
        [this](const Level& level, Index cell, const Instance& object) { return overlap(level, cell, object); });
  });
  return pictures;
}

double AnchorFreeHead::loss_given(const LossProblem& problem, std::span<const AssignedPicture> pictures) const {
  const nn::Boxes& head = *problem.head.as<nn::Boxes>();
  double targets = 0;
  for (const AssignedPicture& picture : pictures) {
    for (const Assignment& assignment : picture.assignments) targets += assignment.target;
  }
  std::array mean = {targets / static_cast<double>(problem.rows())};
  problem.micro_batch.all_reduce_means(mean);
  const auto weight = static_cast<float>(1 / std::max(mean[0], 1.0));
  return problem.sum_rows([&](Index row) {
    const double boxes = assigned_loss(head, pictures[row], weight);
    return boxes + shape_loss(problem, pictures[row], weight * head.shape_weight);
  });
}

onnx::Value AnchorFreeHead::write_activation(onnx::Writer& writer, const Output& output, const onnx::Value& raw) const {
  if (!output.has_classes) return raw;
  const Level level = level_of(output);
  const int extras = nn::Boxes::kSides + level.classes;
  std::vector parts = {write_distances(writer, level, raw),
                       writer.node("Sigmoid", {writer.slice(raw, 1, {nn::Boxes::kSides, extras})})};
  if (level.extras > 0) parts.push_back(writer.slice(raw, 1, {extras, output.shape.channels}));
  return writer.join(parts, 1);
}

DetectionHead::OnnxBoxes AnchorFreeHead::write_boxes(onnx::Writer& writer, const Output& output,
                                                     const onnx::Value& activated) const {
  if (!output.has_classes) return {{}, {}, 0};
  const Level level = level_of(output);
  const Index cells = output.shape.area();
  const int extras = nn::Boxes::kSides + level.classes;
  const onnx::Value rows = writer.transpose(writer.reshape(activated, {0, output.shape.channels, cells}), {0, 2, 1});
  const onnx::Value offsets =
      writer.node("Mul", {writer.slice(rows, 2, {0, nn::Boxes::kSides}),
                          writer.floats(std::array{-1.0f, -1.0f, 1.0f, 1.0f}, {nn::Boxes::kSides})});
  return {writer.node("Add", {offsets, write_centres(writer, level, 2)}),
          writer.slice(rows, 2, {nn::Boxes::kSides, extras}), cells,
          level.extras > 0 ? write_extras(writer, level, writer.slice(rows, 2, {extras, output.shape.channels})) : ""};
}

onnx::Value write_centres(onnx::Writer& writer, const Level& level, int repeats) {
  std::vector<float> centres;
  for (Index i = 0; i < level.shape.area() * repeats; ++i)
    centres.insert(centres.end(), {level.centre(i / repeats).x, level.centre(i / repeats).y});
  return writer.floats(centres, {1, level.shape.area(), Index{2} * repeats});
}

}  // namespace darkling

#include "tasks/detection_head.hpp"

#include <cmath>

#include "tasks/registry.hpp"

namespace darkling {
namespace {

constexpr int kOnnxFloat = 1;

/// with_one_class_each(), for the rows of picture, class and cell that NMS has kept.
onnx::Value write_best_classes(onnx::Writer& writer, const onnx::Value& kept, const onnx::Value& boxes,
                               const onnx::Value& by_class, float overlap) {
  constexpr float kPictureSpacing = 8192;  // Keeps the boxes of a batch's pictures apart.
  const onnx::Value shift =
      writer.linear(writer.node("Cast", {writer.pick(kept, 1, {0})}, {{"to", kOnnxFloat}}), kPictureSpacing);
  const onnx::Value apart = writer.node("Add", {writer.node("GatherND", {boxes, writer.pick(kept, 1, {0, 2})}), shift});
  const onnx::Value best =
      writer.node("NonMaxSuppression",
                  {writer.node("Unsqueeze", {apart, writer.integers({0})}),
                   writer.node("Unsqueeze", {writer.node("GatherND", {by_class, kept}), writer.integers({0, 1})}),
                   writer.integers({std::numeric_limits<int>::max()}),
                   writer.floats(std::array{std::max(overlap, kSameObjectOverlap)}, {1})});
  return writer.node("GatherND", {kept, writer.pick(best, 1, {2})});
}

}  // namespace

void DetectionHead::write_results(onnx::Writer& writer, const Network& network, const std::vector<onnx::Value>& values,
                                  const ExportOptions& options) const {
  std::vector<onnx::Value> boxes;
  std::vector<onnx::Value> scores;
  std::vector<onnx::Value> extras;
  Index count = 0;
  for (int i = 0; const Output& output : network.outputs()) {
    const OnnxBoxes one = write_boxes(writer, output, write_activation(writer, output, values[i++]));
    if (one.count == 0) continue;
    boxes.push_back(one.boxes);
    scores.push_back(one.scores);
    if (!one.extras.empty()) extras.push_back(one.extras);
    count += one.count;
  }
  const OnnxBoxes all = {writer.join(boxes, 1), writer.join(scores, 1), count,
                         extras.empty() ? "" : writer.join(extras, 1)};
  if (options.single_output) {
    const onnx::Value start = writer.slice(all.boxes, 2, {0, 2});
    const onnx::Value end = writer.slice(all.boxes, 2, {2, 4});
    const onnx::Value rows = writer.join(
        {writer.linear(writer.node("Add", {start, end}), 0.5f), writer.node("Sub", {end, start}), all.scores}, 2);
    return writer.output(writer.transpose(rows, {0, 2, 1}), "output0", {"batch", 4 + network.classes(), count});
  }
  if (!options.nms) {
    writer.output(all.boxes, "boxes", {"batch", count, 4});
    writer.output(all.scores, "scores", {"batch", count, network.classes()});
    return write_shapes(writer, network, values, all, {});
  }

  // A row for each box that is kept: the picture, the class, the score and the four edges.
  const onnx::Value by_class = writer.transpose(all.scores, {0, 2, 1});
  const float threshold = options.threshold.value_or(network.threshold);
  onnx::Value kept = writer.node(
      "NonMaxSuppression", {all.boxes, by_class, writer.integers({all.count}),
                            writer.floats(std::array{*options.nms}, {1}), writer.floats(std::array{threshold}, {1})});
  if (darkling::reports_once(network, threshold))
    kept = write_best_classes(writer, kept, all.boxes, by_class, *options.nms);
  const onnx::Value places = writer.pick(kept, 1, {0, 2});
  const OnnxBoxes survivors = {writer.node("GatherND", {all.boxes, places}), writer.node("GatherND", {by_class, kept}),
                               count, extras.empty() ? "" : writer.node("GatherND", {all.extras, places})};
  writer.output(writer.join({writer.node("Cast", {writer.pick(kept, 1, {0, 1})}, {{"to", kOnnxFloat}}),
                             writer.node("Unsqueeze", {survivors.scores, writer.integers({1})}), survivors.boxes},
                            1),
                "detections", {"count", 7});
  if (!extras.empty()) write_shapes(writer, network, values, survivors, writer.pick(kept, 1, {0}));
}

void require_thresholds(float score, float nms) {
  if (!(score >= 0 && score <= 1 && nms >= 0 && nms <= 1))
    fail("the threshold is {} and nms is {}, but both run from 0 to 1", score, nms);
}

float least_logit(float threshold) {
  constexpr float kMargin = 0.999f;
  return std::log(kMargin * threshold / (1 - kMargin * threshold));
}

}  // namespace darkling

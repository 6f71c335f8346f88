#include "tasks/detection_head.hpp"

#include <cmath>

namespace darkling {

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
  const onnx::Value kept =
      writer.node("NonMaxSuppression",
                  {all.boxes, by_class, writer.integers({all.count}), writer.floats(std::array{*options.nms}, {1}),
                   writer.floats(std::array{options.threshold.value_or(network.threshold)}, {1})});
  const onnx::Value places = writer.pick(kept, 1, {0, 2});
  const OnnxBoxes survivors = {writer.node("GatherND", {all.boxes, places}), writer.node("GatherND", {by_class, kept}),
                               count, extras.empty() ? "" : writer.node("GatherND", {all.extras, places})};
  constexpr int kToFloat = 1;
  writer.output(writer.join({writer.node("Cast", {writer.pick(kept, 1, {0, 1})}, {{"to", kToFloat}}),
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

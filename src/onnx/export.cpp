#include "onnx/export.hpp"

#include <nlohmann/json.hpp>

#include "base/error.hpp"
#include "onnx/heads.hpp"
#include "onnx/layers.hpp"

namespace darkling::onnx {
namespace {

Dimensions batch_of(Shape shape) { return {"batch", shape.channels, shape.height, shape.width}; }

void write_metadata(Writer& writer, const Network& network, const std::vector<std::string>& names) {
  const auto text = [](const nlohmann::json& json) {
    return json.dump(-1, ' ', true, nlohmann::json::error_handler_t::replace);
  };
  if (!names.empty()) writer.describe("names", text(names));
  const Shape input = network.graph.input_shape();
  if (input.channels != 1 && input.channels != 3 && input.channels != 4) return;
  writer.describe("preprocessing", text({{"channels", input.channels == 1   ? "grey"
                                                      : input.channels == 3 ? "RGB"
                                                                            : "RGBA"},
                                         {"range", {0, 1}},
                                         {"width", input.width},
                                         {"height", input.height},
                                         {"fit", !network.is_detector() ? "centre_crop"
                                                 : network.letterbox    ? "letterbox"
                                                                        : "stretch"},
                                         {"letterbox_fill", 0.5},
                                         {"resize", "bilinear, with aligned corners"}}));
}

void write_raw_outputs(Writer& writer, const Network& network, const std::vector<Value>& values) {
  const std::vector<const Head*> heads = network.detection_heads();
  for (std::size_t i = 0; i < values.size(); ++i) {
    const int layer = network.output_layers()[i];
    Shape shape = network.graph[network.layers[layer].output].shape;
    const Value value = heads.empty() ? values[i] : activate_head(writer, *heads[i], shape, values[i]);
    if (!heads.empty() && heads[i]->as<GridHead>() != nullptr) shape = {static_cast<int>(shape.size()), 1, 1};
    writer.output(writer.reshape(value, {0, shape.channels, shape.height, shape.width}), fmt::format("layer_{}", layer),
                  batch_of(shape));
  }
}

/// A row for each box that is kept: the picture, the class, the score and the four edges.
Value write_suppression(Writer& writer, const DecodedHead& all, const ExportOptions& options) {
  const Value by_class = writer.node("Transpose", {all.scores}, {{"perm", Integers{0, 2, 1}}});
  const Value kept = writer.node("NonMaxSuppression", {all.boxes, by_class, writer.integers({all.count}),
                                                       writer.floats(std::array{options.nms.value_or(0)}, {1}),
                                                       writer.floats(std::array{options.threshold}, {1})});
  constexpr int kToFloat = 1;
  return writer.join({writer.node("Cast", {writer.pick(kept, 1, {0, 1})}, {{"to", kToFloat}}),
                      writer.node("Unsqueeze", {writer.node("GatherND", {by_class, kept}), writer.integers({1})}),
                      writer.node("GatherND", {all.boxes, writer.pick(kept, 1, {0, 2})})},
                     1);
}

void write_boxes(Writer& writer, const Network& network, const std::vector<Value>& values,
                 const ExportOptions& options) {
  std::vector<Value> boxes;
  std::vector<Value> scores;
  Index count = 0;
  for (std::size_t i = 0; const Head* head : network.detection_heads()) {
    const Shape tensor = network.graph[head->reads].shape;
    const DecodedHead one = decode_head(writer, *head, tensor, network.graph.input_shape(),
                                        activate_head(writer, *head, tensor, values[i++]));
    boxes.push_back(one.boxes);
    scores.push_back(one.scores);
    count += one.count;
  }
  const DecodedHead all = {writer.join(boxes, 1), writer.join(scores, 1), count};
  if (options.nms) return writer.output(write_suppression(writer, all, options), "detections", {"count", 7});
  writer.output(all.boxes, "boxes", {"batch", count, 4});
  writer.output(all.scores, "scores", {"batch", count, network.classes()});
}

}  // namespace

std::string export_network(const Network& network, std::span<const float> parameters,
                           const std::vector<std::string>& names, const ExportOptions& options) {
  if (options.nms && (options.raw || !network.is_detector()))
    fail("{}: NMS needs the decoded boxes of a detector", network.source);
  if (const float nms = options.nms.value_or(0);
      !(nms >= 0 && nms <= 1 && options.threshold >= 0 && options.threshold <= 1))
    fail("the threshold is {} and nms is {}, but both run from 0 to 1", options.threshold, nms);
  if (network.tree && !options.raw)
    fail("{}: has a tree of classes, whose decoding cannot be exported; export the raw outputs", network.source);

  Writer writer;
  const std::vector<Value> values =
      write_layers(writer, network, parameters, writer.input("images", batch_of(network.graph.input_shape())));
  if (options.raw || names.empty()) {
    write_raw_outputs(writer, network, values);
  } else if (network.is_detector()) {
    write_boxes(writer, network, values, options);
  } else {
    writer.output(writer.reshape(values.front(), {0, network.classes()}), "scores", {"batch", network.classes()});
  }
  write_metadata(writer, network, names);
  return std::move(writer).finish();
}

}  // namespace darkling::onnx

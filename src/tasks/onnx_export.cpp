#include "tasks/onnx_export.hpp"

#include <nlohmann/json.hpp>

#include "base/error.hpp"
#include "formats/onnx/layers.hpp"
#include "tasks/registry.hpp"

namespace darkling::onnx {
namespace {

Dimensions batch_of(Shape shape) { return {"batch", shape.channels, shape.height, shape.width}; }

void write_metadata(Writer& writer, const Network& network) {
  const auto text = [](const nlohmann::json& json) {
    return json.dump(-1, ' ', true, nlohmann::json::error_handler_t::replace);
  };
  if (!network.class_names.empty()) writer.describe("names", text(network.class_names));
  if (network.is_detector()) writer.describe("threshold", fmt::format("{}", network.threshold));
  if (!network.skeleton.names.empty()) writer.describe("keypoints", text(network.skeleton.names));
  const Shape input = network.graph.input_shape();
  if (input.channels != 1 && input.channels != 3 && input.channels != 4) return;
  const Preprocessing& rule = network.preprocessing;
  nlohmann::json preprocessing = {
      {"channels",
       input.channels == 1 ? "grey" : std::string(rule.bgr ? "BGR" : "RGB") + (input.channels == 4 ? "A" : "")},
      {"range", {0, rule.range}},
      {"width", input.width},
      {"height", input.height},
      {"fit", std::array{"stretch", "letterbox", "centre_crop"}.at(static_cast<std::size_t>(rule.fit))},
      {"letterbox_fill", rule.fill},
      {"resize", rule.align_corners ? "bilinear, with aligned corners" : "bilinear"}};
  if (rule.value_range) preprocessing["value_range"] = {rule.value_range->black, rule.value_range->white};
  if (!rule.mean.empty()) preprocessing["mean"] = rule.mean;
  if (!rule.deviation.empty()) preprocessing["std"] = rule.deviation;
  writer.describe("preprocessing", text(preprocessing));
}

void write_raw_outputs(Writer& writer, const Network& network, const std::vector<Value>& values) {
  for (int i = 0; const Output& output : network.outputs()) {
    const Shape shape = output.shape;
    const Value value = head_of(network).write_activation(writer, output, values[i++]);
    writer.output(writer.reshape(value, {0, shape.channels, shape.height, shape.width}),
                  fmt::format("layer_{}", output.layer), batch_of(shape));
  }
}

}  // namespace

std::string export_network(const Network& network, std::span<const float> parameters, const ExportOptions& options) {
  if (options.nms && (options.raw || !network.is_detector()))
    fail("{}: NMS needs the decoded boxes of a detector", network.source);
  require_thresholds(options.threshold.value_or(network.threshold), options.nms.value_or(0));
  if (network.tree && !options.raw)
    fail("{}: has a tree of classes, whose decoding cannot be exported; export the raw outputs", network.source);

  if (options.batch.value_or(1) < 1) fail("the batch is {}, but must be at least 1", *options.batch);
  Writer writer(options.batch);
  const std::vector<Value> values =
      write_layers(writer, network, parameters, writer.input("images", batch_of(network.graph.input_shape())));
  if (options.raw || network.class_names.empty()) {
    write_raw_outputs(writer, network, values);
  } else {
    head_of(network).write_results(writer, network, values, options);
  }
  write_metadata(writer, network);
  return std::move(writer).finish();
}

}  // namespace darkling::onnx

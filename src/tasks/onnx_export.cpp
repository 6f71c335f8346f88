#include "tasks/onnx_export.hpp"

#include <fmt/ranges.h>

#include "base/error.hpp"
#include "formats/onnx/layers.hpp"
#include "tasks/imported/metadata.hpp"
#include "tasks/registry.hpp"

namespace darkling::onnx {
namespace {

Dimensions batch_of(Shape shape) { return {"batch", shape.channels, shape.height, shape.width}; }

void write_metadata(Writer& writer, const Network& network, const ExportOptions& options) {
  using namespace imported;
  const Shape input = network.graph.input_shape();
  const auto list = [&](const char* key, const std::vector<std::string>& texts) {
    if (!texts.empty()) writer.describe(key, describe(texts));
  };
  list(note::kNames, network.class_names);
  list(note::kKeypoints, network.skeleton.names);
  list(note::kTrainedOn, network.trained_on);
  if (input.channels == 1 || input.channels == 3 || input.channels == 4)
    writer.describe(note::kPreprocessing, describe(network.preprocessing, input));
  if (!network.is_detector()) return;
  writer.describe(note::kThreshold, fmt::format("{}", options.threshold.value_or(network.threshold)));
  if (!network.skeleton.sigmas.empty())
    writer.describe(note::kSigmas, fmt::format("[{}]", fmt::join(network.skeleton.sigmas, ", ")));
  std::vector<int> ends;
  for (const auto& edge : network.skeleton.edges) ends.insert(ends.end(), edge.begin(), edge.end());
  if (!ends.empty()) writer.describe(note::kSkeleton, fmt::format("[{}]", fmt::join(ends, ", ")));
  if (reports_once(network, options.threshold.value_or(network.threshold)))
    writer.describe(note::kSameObject, fmt::format("{}", kSameObjectOverlap));
  if (const SuppressionRule rule = detection_head_of(network).suppression(network); rule.penalise_distance)
    writer.describe(note::kNmsBeta, fmt::format("{}", rule.beta));
  if (!options.single_output) return;
  // Tools that read this layout look for these.
  writer.describe("task", "detect");
  writer.describe("stride", "32");
  writer.describe("batch", fmt::format("{}", options.batch.value_or(1)));
  writer.describe(note::kSize, fmt::format("[{}, {}]", input.height, input.width));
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
  if (options.single_output && (options.raw || options.nms || !network.is_detector()))
    fail("{}: the single output holds the boxes of a detector, decoded but before NMS", network.source);
  require_thresholds(options.threshold.value_or(network.threshold), options.nms.value_or(0));
  if (network.tree && !options.raw)
    fail("{}: has a tree of classes, whose decoding cannot be exported; export the raw outputs", network.source);

  if (options.batch.value_or(1) < 1) fail("the batch is {}, but must be at least 1", *options.batch);
  // Tools that read the single output take an open batch for an open size.
  Writer writer(options.single_output ? options.batch.value_or(1) : options.batch);
  const std::vector<Value> values =
      write_layers(writer, network, parameters, writer.input("images", batch_of(network.graph.input_shape())));
  if (options.raw || network.class_names.empty()) {
    write_raw_outputs(writer, network, values);
  } else {
    head_of(network).write_results(writer, network, values, options);
  }
  write_metadata(writer, network, options);
  return std::move(writer).finish();
}

}  // namespace darkling::onnx

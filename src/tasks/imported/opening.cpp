// Settles the size of an ONNX file's input, lowers it, and finds out how to feed it pictures and read its outputs.

#include "base/text.hpp"
#include "tasks/imported/metadata.hpp"
#include "tasks/imported/model.hpp"
#include "tasks/kinds.hpp"

namespace darkling::imported {
namespace {

using onnx::reader::count_of;
using onnx::reader::Feed;
using onnx::reader::File;

bool are_colours(Index channels) { return channels == 1 || channels == 3 || channels == 4; }

/// Each open side of the input but the batch takes the size that is asked for, or else the one that the file names.
Dims settled_shape(const File& file, const OpenOptions& options, int rows_axis) {
  constexpr Size kUsualSize = {640, 640};
  if (std::ranges::count(options.input_shape, 0) > 0)
    fail("{}: cannot be run on a tensor of {}, which has no values",
         file.operators.empty() ? path_text(file.path) : file.operators.front().place,
         onnx::reader::text_of(options.input_shape));
  const Notes notes(file);
  const Dims quantized = notes.integers(note::kInput);
  Dims shape = quantized.size() == file.input_shape.size() ? quantized : file.input_shape;
  const bool is_open = std::count(shape.begin() + (shape.empty() ? 0 : 1), shape.end(), 0) > 0;
  Dims wanted = options.input_shape.size() == shape.size() ? options.input_shape : Dims(shape.size());
  if (rows_axis > 0 && (options.size || (is_open && wanted[rows_axis] == 0))) {
    const Size size = options.size ? *options.size : notes.size().value_or(kUsualSize);
    wanted[rows_axis] = size.height;
    wanted[rows_axis + 1] = size.width;
  } else if (options.size) {
    fail("{}: takes {}, which is no picture, so it has no size to set", file.path, onnx::reader::text_of(shape));
  }
  for (std::size_t i = 0; i < shape.size(); ++i) {
    if (shape[i] == 0) shape[i] = i == 0 ? 1 : wanted[i];
    if (shape[i] < 1)
      fail("{}: leaves side {} of its input open, so it can only be run on a tensor, which settles that", file.path, i);
  }
  if (options.size && (shape[rows_axis] != wanted[rows_axis] || shape[rows_axis + 1] != wanted[rows_axis + 1]))
    fail("{}: is fixed to {}x{}, so it cannot run at {}x{}; {} at that size", file.path, shape[rows_axis + 1],
         shape[rows_axis], options.size->width, options.size->height,
         quantized.empty() ? "export it again with an open size, or" : "quantize its source");
  return shape;
}

Adapter adapter_for(const File& file, const OpenOptions& options) {
  constexpr Index kLeastPictureSide = 32;
  const Dims& sides = file.input_shape;
  const bool has_channels_last = sides.size() == 4 && are_colours(sides[3]) && (sides[1] == 0 || sides[1] > 4);
  const bool is_picture = sides.size() == 4 && (has_channels_last || are_colours(sides[1]));
  Dims shape = settled_shape(file, options, !is_picture ? 0 : has_channels_last ? 1 : 2);
  Adapter adapter = {.output_names = file.output_names};
  // A network for pictures treats each by itself, whatever batch it was exported with.
  if (is_picture && shape[2] >= kLeastPictureSide && file.uses("Conv"))
    adapter.feed.file_batch = std::exchange(shape[0], 1);
  adapter.is_batched = shape.size() > 1 && shape[0] == 1;
  const auto values = static_cast<int>(count_of(shape));
  const auto side = [&](int axis) { return static_cast<int>(shape[axis]); };
  adapter.feed.has_channels_last = has_channels_last && adapter.is_batched;
  adapter.feed.given = shape.size() != 4 || !adapter.is_batched ? Shape{values}
                       : has_channels_last                      ? Shape{side(3), side(1), side(2)}
                                                                : Shape{side(1), side(2), side(3)};
  adapter.feed.shape = std::move(shape);
  return adapter;
}

/// The one that `import` has named, or else the one whose marks the file bears.
void choose_family(const File& file, const Graph& graph, Adapter& adapter) {
  const Notes notes(file);
  const std::string named = notes.text(note::kFamily);
  for (const Family& family : all_families()) {
    if (named.empty() ? family.is_marked == nullptr || !family.is_marked(file, graph) : &family != &family_named(named))
      continue;
    if (auto decoder =
            family.decoder({file, graph, adapter.output_shapes, static_cast<int>(notes.texts(note::kNames).size())})) {
      adapter.family = &family;
      adapter.decoder = std::move(*decoder);
      return;
    }
    if (!named.empty())
      fail("{}: gives {}, but the family {} gives {}", file.path, text_of(adapter.output_shapes), named,
           family.outputs);
  }
}

/// The op that computes a file's first output, whatever then reshapes it.
std::string last_op_of(const File& file) {
  const std::set<std::string_view> kPassing = {"Cast",    "DequantizeLinear", "Flatten",   "Identity", "QuantizeLinear",
                                               "Reshape", "Squeeze",          "Transpose", "Unsqueeze"};
  int tensor = file.outputs.front();
  const std::vector<int> order = file.order();
  for (auto i = order.rbegin(); i != order.rend(); ++i) {
    const onnx::reader::Operator& op = file.operators[*i];
    if (std::ranges::count(op.outputs, tensor) == 0) continue;
    if (!kPassing.contains(op.type)) return op.type;
    tensor = op.inputs.at(0);
  }
  return {};
}

/// Adds the likely remedy to the message of a failure.
onnx::reader::Lowered lower_or_advise(const File& file, const Feed& feed, const OpenOptions& options) try {
  return lower(file, feed, options.takes_int8);
} catch (const Error& error) {
  constexpr int kUsualStride = 32;
  const bool is_open = file.input_shape.size() == 4 && file.input_shape[2] == 0;
  if (is_open && (feed.given.width % kUsualStride != 0 || feed.given.height % kUsualStride != 0))
    fail("{}; the input is {}x{}, and most such networks need sides that {} divides", error.what(), feed.given.width,
         feed.given.height, kUsualStride);
  if (feed.file_batch > 1)
    fail("{}; the file is fixed to a batch of {}, but Darkling makes its own batches, so export it with a batch of 1",
         error.what(), feed.file_batch);
  throw;
}

void add_detection_head(const File& file, const Decoder& decoder, Network& network) {
  network.heads.push_back({.tensors = {{}}, .settings = decoder.head, .classes = decoder.classes});
  const auto* points = network.heads.back().as<nn::Keypoints>();
  if (points == nullptr) return;
  network.skeleton = with_sigmas({.count = points->skeleton.count,
                                  .names = Notes(file).keypoint_names(),
                                  .sigmas = Notes(file).numbers(note::kSigmas),
                                  .edges = Notes(file).edges()});
}

/// Gives a network what its family and its metadata say.
void describe_network(const File& file, const Adapter& adapter, Network& network) {
  const Notes notes(file);
  const Family& family = *adapter.family;
  const bool is_ours = !family.preprocessing || file.metadata.contains(note::kFamily);
  const int channels = network.input.channels;
  if (is_ours && !file.metadata.contains(note::kPreprocessing))
    fail("{}: names its family, but not its preprocessing; import it again", file.path);
  network.preprocessing = is_ours ? notes.preprocessing(channels) : *family.preprocessing;
  onnx::reader::within(path_text(file.path), [&] { require_sound(network.preprocessing, channels); });
  if (is_ours) {
    network.threshold = notes.number(note::kThreshold).value_or(network.threshold);
    network.trained_on = notes.texts(note::kTrainedOn);
  }
  network.class_names = notes.texts(note::kNames);
  Network::Imported& imported = network.imported.value();
  imported.classes = adapter.decoder.classes;
  if (!network.class_names.empty() && std::ssize(network.class_names) != imported.classes)
    fail("{}: has {} names, but the count of its classes, as the family {} reads it, is {}; a background has no name",
         file.path, network.class_names.size(), family.name, imported.classes);
  if (adapter.decoder.propose) return add_detection_head(file, adapter.decoder, network);
  if (!adapter.tail.operators.empty() || imported.outputs.size() != 1)
    fail("{}: gives no score for each class, so it is no classifier", file.path);
  const std::string last = last_op_of(file);
  using Scores = Network::Imported::Scores;
  // Our own exports are read as their sources are.
  imported.scores = last == "Softmax"                                         ? Scores::softmax
                    : last == "Sigmoid" || &family == &all_families().front() ? Scores::other
                                                                              : Scores::logits;
}

}  // namespace

std::string text_of(const std::vector<Dims>& shapes) {
  std::vector<std::string> texts;
  std::ranges::transform(shapes, std::back_inserter(texts), onnx::reader::text_of);
  return join(texts, ", ");
}

Opened open(const File& file, const OpenOptions& options) {
  const auto adapter = std::make_shared<Adapter>(adapter_for(file, options));
  onnx::reader::Lowered lowered = lower_or_advise(file, adapter->feed, options);
  adapter->tail = std::move(lowered.tail);
  adapter->output_shapes = std::move(lowered.output_shapes);

  Network network = {{.source = file.path, .input = adapter->feed.given}, std::move(lowered.graph)};
  for (const onnx::reader::Operator& op : file.operators)
    network.layers.push_back({.op = nn::Empty(), .origin = {op.place}});
  network.imported = {adapter, lowered.outputs};
  if (adapter->is_batched && adapter->feed.shape.size() == 4 && are_colours(network.input.channels))
    choose_family(file, network.graph, *adapter);
  if (adapter->family != nullptr) describe_network(file, *adapter, network);
  if (network.is_detector() && file.uses("NonMaxSuppression"))
    log_info(options.on_message,
             "{} has NMS inside, so its own overlap holds, and no lower threshold than its own can be had. That also "
             "lowers its AP; to choose them freely, export it without NMS",
             file.path);
  return {std::move(network), std::move(lowered.parameters)};
}

}  // namespace darkling::imported

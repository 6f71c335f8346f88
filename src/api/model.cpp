// Model: checks its arguments, and hands the work on.
#include <fmt/ranges.h>

#include "darkling/model.hpp"

#include "api/model_state.hpp"
#include "api/shown_pictures.hpp"
#include "base/text.hpp"
#include "darkling/output.hpp"
#include "eval/evaluate.hpp"
#include "eval/review.hpp"
#include "generate/generate.hpp"
#include "platform/machine.hpp"
#include "tasks/imported/model.hpp"
#include "tasks/object_search.hpp"
#include "tasks/onnx_export.hpp"
#include "tasks/registry.hpp"

namespace darkling {
namespace fs = std::filesystem;
namespace {

/// Also checks the options.
Preprocessing preprocessing_for(const Network& network, const DetectOptions& options) {
  require_thresholds(options.threshold.value_or(network.threshold), options.nms);
  for (const int k : options.classes) {
    if (k < 0 || k >= network.classes())
      fail("{}: has no class {}; its classes are 0 to {}", network.source, k, network.classes() - 1);
  }
  if (options.max_detections < 0)
    fail("at most {} detections were asked for; give 1 or more, or 0 for all", options.max_detections);
  Preprocessing preprocessing = network.preprocessing;
  if (options.fit != Fit::as_trained)
    preprocessing.fit = options.fit == Fit::letterbox ? Fitting::letterbox : Fitting::stretch;
  if (options.tile == false) preprocessing.tiling = {};
  return preprocessing;
}

Decoding decoding_for(const Network& network, const DetectOptions& options) {
  return {.threshold = options.threshold.value_or(network.threshold),
          .overlap = options.nms,
          .tree_threshold = options.tree_threshold,
          .classes = options.classes,
          .across_classes = options.nms_across_classes,
          .one_class_each = true};
}

std::vector<std::vector<DetectedObject>> find_objects(const Network& network, PictureRunner& runner,
                                                      std::span<const ImageView> pictures, const DetectOptions& options,
                                                      bool wants_masks) {
  detection_head_of(network);  // Only a detector finds objects.
  const Decoding decoding = decoding_for(network, options);
  const bool once = reports_once(network, decoding.threshold);
  ObjectSearch search = {network,
                         std::bind_front(&PictureRunner::run, &runner),
                         runner.batch_size(),
                         preprocessing_for(network, options),
                         decoding,
                         wants_masks,
                         options.tile.value_or(false),
                         options.on_message};
  // Or a cat would pass for a dog, if only dogs are wanted.
  if (once) search.decoding.classes = {};
  const ShownPictures whole(network, pictures);
  const std::span<const ImageView> images = whole.views();
  std::vector<std::vector<Instance>> all = search.find(images);
  std::vector<std::vector<DetectedObject>> objects(images.size());
  for (std::size_t i = 0; i < images.size(); ++i) {
    const Size size = {images[i].width, images[i].height};
    if (once) all[i] = with_one_class_each(std::move(all[i]), decoding.overlap);
    for (Instance& found : all[i]) {
      const Box box = options.clip ? found.box.in_pixels(size) : found.box.unclipped_in_pixels(size);
      if (!(box.width > 0 && box.height > 0) || !decoding.wants(found.class_id)) continue;
      DetectedObject& object = objects[i].emplace_back(as_object(std::move(found), size));
      object.box = box;
      object.label = network.class_names[object.class_id];
      if (std::ssize(objects[i]) == options.max_detections) break;
    }
  }
  return objects;
}

Index count_samples(const Network& network, const Tensor& input) {
  if (const Index samples = network.samples_in(input); samples > 0) return samples;
  const Shape shape = network.graph.input_shape();
  fail("the input is {} with {} values, but {} takes N x {} x {} x {}", fmt::join(input.shape, " x "),
       input.values.size(), network.source, shape.channels, shape.height, shape.width);
}

std::map<int, Tensor> run_samples(const Network& network, InferenceProgram& program, const Tensor& input,
                                  bool in_sequence) {
  std::map<int, Tensor> tensors;
  if (network.imported) {
    for (Tensor& tensor : imported::run(network, program, input)) tensors.emplace(tensors.size(), std::move(tensor));
    return tensors;
  }
  const Shape in = network.graph.input_shape();
  const Index samples = count_samples(network, input);
  const std::vector<Output> outputs = network.outputs();
  for (const Output& output : outputs) {
    const Shape shape = output.shape;
    require_memory(samples * shape.size() * Index{sizeof(float)}, "the output", "run fewer samples at a time");
    tensors[output.layer] = {{samples, shape.channels, shape.height, shape.width},
                             std::vector<float>(samples * shape.size())};
  }
  const Head& head = head_of(network);
  Sequence sequence(program, network.graph, outputs.size());
  for (Index n = 0; n < samples; ++n) {
    const std::span sample = std::span(input.values).subspan(n * in.size(), in.size());
    in_sequence ? sequence.step(sample) : program.run(sample);
    for (int i = 0; const Output& output : outputs) {
      const std::span raw = program.output(i++);
      head.activate(output, raw, std::span(tensors[output.layer].values).subspan(n * raw.size(), raw.size()));
    }
  }
  return tensors;
}

}  // namespace

Model::Model(const ModelFiles& files, const LoadOptions& options) : state_(std::make_shared<State>(files, options)) {}

float Model::threshold() const { return state_->network.threshold; }
std::optional<ValueRange> Model::value_range() const { return state_->network.preprocessing.value_range; }
Size Model::input_size() const { return state_->network.input_size(); }
int Model::input_channels() const { return state_->network.graph.input_shape().channels; }
const std::vector<std::string>& Model::class_names() const { return state_->network.class_names; }

const Skeleton& Model::skeleton() const { return *state_->skeleton; }

int Model::class_id(std::string_view name) const {
  const std::vector<std::string>& names = state_->network.class_names;
  if (const auto found = std::ranges::find(names, name); found != names.end())
    return static_cast<int>(found - names.begin());
  if (const std::optional<Index> number = parse_integer(name); number && *number >= 0 && *number < std::ssize(names))
    return static_cast<int>(*number);
  const std::optional<std::string> nearest = nearest_word(name, names);
  fail("{}: has no class {}; {}", state_->network.source, excerpt(name),
       nearest ? "did you mean " + excerpt(*nearest) + "?" : "its classes are " + excerpt(join(names, ", ")));
}

int Model::batch_size() const { return state_->runner.batch_size(); }
TaskKind Model::task() const { return label_kind_of(state_->network).facts().task; }

std::vector<Detection> Model::detect(ImageView image, const DetectOptions& options) const {
  const auto objects = find_objects(state_->network, state_->runner, {&image, 1}, options, false);
  return {objects[0].begin(), objects[0].end()};
}

std::vector<DetectedObject> Model::detect_objects(ImageView image, const DetectOptions& options) const {
  return std::move(detect_batch({&image, 1}, options).front());
}

std::vector<std::vector<DetectedObject>> Model::detect_batch(std::span<const ImageView> images,
                                                             const DetectOptions& options) const {
  auto all = find_objects(state_->network, state_->runner, images, options, true);
  for (std::vector<DetectedObject>& objects : all) {
    for (DetectedObject& object : objects) object.skeleton = object.keypoints.empty() ? nullptr : state_->skeleton;
  }
  return all;
}

std::vector<Classification> Model::classify(ImageView image, int top) const {
  return std::move(classify_batch({&image, 1}, top).front());
}

std::vector<std::vector<Classification>> Model::classify_batch(std::span<const ImageView> images, int top) const {
  const Network& network = state_->network;
  require_classifier(network);
  if (top < 1) fail("the best {} classes were asked for; ask for at least 1", top);
  std::vector<std::vector<Classification>> classes(images.size());
  const ShownPictures shown(network, images);
  state_->runner.run(shown.views(), network.preprocessing, std::nullopt, [&](Index i, const SampleOutputs& outputs) {
    for (const Instance& one : decoder_of(network).decode(network, outputs, {.most_classes = top}))
      classes[i].push_back({one.class_id, network.class_names[one.class_id], one.score});
  });
  return classes;
}

std::map<int, Tensor> Model::run(const Tensor& input) const {
  return run_samples(state_->network, *state_->runner.borrow(), input, false);
}

std::map<int, Tensor> Model::run_sequence(const Tensor& input) const {
  return run_samples(state_->network, *state_->runner.borrow(), input, true);
}

std::map<std::string, Tensor> Model::infer(const Tensor& input) const {
  const Network& network = state_->network;
  std::map<std::string, Tensor> all;
  if (network.imported || network.class_names.empty()) {
    for (auto& [layer, tensor] : run(input))
      all[network.imported ? network.imported->adapter->output_names[layer] : fmt::format("layer_{}", layer)] =
          std::move(tensor);
    return all;
  }
  if (network.tree) fail("{}: has a tree of classes, whose scores are no tensor", network.source);
  const Index samples = count_samples(network, input);
  const Index size = network.graph.input_shape().size();
  const auto program = state_->runner.borrow();
  Results rows;
  for (Index n = 0; n < samples; ++n) {
    program->run(std::span(input.values).subspan(n * size, size));
    for (const auto& [name, tensor] : head_of(network).results(network, sample_outputs(network, *program, 0)))
      rows.add_row(name, tensor.values, tensor.shape);
  }
  return rows;
}

Prediction Model::predict(std::span<const float> input, const Prediction* earlier) const {
  const Network& network = state_->network;
  network.require_cfg("predict as Darknet does");
  const Shape in = network.graph.input_shape();
  if (std::ssize(input) != in.size())
    fail("the input has {} values, but {} takes {}", input.size(), network.source, in.size());
  std::vector<float> with_state;
  if (earlier != nullptr && !earlier->state.empty()) {
    Index wanted = 0;
    for (const ValueId state : network.graph.next_states()) wanted += network.graph[state].shape.size();
    if (std::ssize(earlier->state) != wanted) fail("{}: did not make the earlier prediction", network.source);
    with_state.assign(input.begin(), input.end());
    with_state.insert(with_state.end(), earlier->state.begin(), earlier->state.end());
  }
  const auto program = state_->runner.borrow();
  program->run(with_state.empty() ? input : with_state);

  Prediction prediction;
  const auto outputs = static_cast<int>(network.output_values().size());
  for (int i = 0; i < outputs + std::ssize(network.graph.next_states()); ++i) {
    std::vector<float>& values = i < outputs ? prediction.raw.emplace_back() : prediction.state;
    values.insert(values.end(), program->output(i).begin(), program->output(i).end());
  }
  prediction.output = prediction.raw.back();
  head_of(network).activate(network.outputs().back(), prediction.raw.back(), prediction.output);
  return prediction;
}

std::vector<Candidate> Model::candidates(const Prediction& prediction, Size picture,
                                         const DetectOptions& options) const {
  if (picture.width < 1 || picture.height < 1)
    fail("the picture is {}x{} pixels; at least 1x1 is needed", picture.width, picture.height);
  const Network& network = state_->network;
  network.require_cfg("predict as Darknet does");
  const DetectionHead& head = detection_head_of(network);
  Preprocessing preprocessing = preprocessing_for(network, options);
  preprocessing.tiling = {};  // The caller has fitted the picture.
  Decoding decoding = decoding_for(network, options);
  decoding.view = Transform::fitting(picture, network.input_size(), preprocessing);
  std::vector<Candidate> all;
  const auto collect = [&](const CentredBox& box, float objectness, const std::vector<float>& scores) {
    all.push_back({box.unclipped_in_pixels(picture), objectness, scores});
  };
  for (std::size_t i = 0; const Output& output : network.outputs()) {
    if (i >= prediction.raw.size() || std::ssize(prediction.raw[i]) != output.shape.size())
      fail("{}: did not make this prediction", network.source);
    head.for_each_candidate(output, prediction.raw[i++], decoding, collect);
  }
  return all;
}

void Model::export_onnx(const fs::path& path, const ExportOptions& options) const {
  if (extension_of(path) != ".onnx") fail("{}: the name should end in .onnx, so that it replaces no input", path);
  state_->network.require_cfg("be exported");
  WeightedGraph stored = with_quantization(state_->network.graph, state_->parameters, state_->quantization);
  Network network = state_->network;
  network.graph = std::move(stored.graph);
  OutputFile(path, {{network.source, state_->weights}, options.overwrite})
      .write(onnx::export_network(network, stored.parameters, options));
}

std::string Model::generate(const GenerateOptions& options) const {
  state_->network.require_cfg("write text");
  return generate_text(state_->network, *state_->runner.borrow(), options);
}

Image Model::dream(const Image& image, const DreamOptions& options) const {
  state_->network.require_cfg("dream");
  const std::vector<float> floats = dequantize(state_->network.graph, state_->parameters);
  return dream_picture(state_->backend, state_->network, floats, in_range(image, value_range()), options);
}

std::vector<LabelIssue> Model::review(const DataPaths& data, const ReviewOptions& options) const {
  return review_labels({state_->backend, state_->network, state_->parameters, state_->weights}, data, options);
}

Evaluation Model::evaluate(const DataPaths& data, const EvaluateOptions& options) const {
  state_->network.require_known_outputs();
  return evaluate_on({state_->backend, state_->network, state_->parameters, state_->weights}, data, options);
}

std::vector<Evaluation> compare(std::span<const Model> models, const DataPaths& data, const EvaluateOptions& options) {
  std::vector<ScoredModel> scored;
  for (const Model& model : models) {
    const Model::State& state = *model.state_;
    state.network.require_known_outputs();
    scored.push_back({state.backend, state.network, state.parameters, state.weights});
  }
  return compare_on(scored, data, options);
}

}  // namespace darkling

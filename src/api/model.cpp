#include "darkling/model.hpp"

#include "api/internals.hpp"
#include "api/program_pool.hpp"
#include "base/machine.hpp"
#include "base/text.hpp"
#include "data/lists.hpp"
#include "formats/cfg.hpp"
#include "formats/weights.hpp"
#include "onnx/export.hpp"
#include "train/dream.hpp"
#include "train/evaluate.hpp"
#include "train/generate.hpp"
#include "train/run_folder.hpp"
#include "vision/decode.hpp"
#include "vision/head_outputs.hpp"
#include "vision/pixels.hpp"
#include "vision/tiles.hpp"

namespace darkling {
namespace fs = std::filesystem;
namespace {

/// A names file that was asked for must fit. One that merely lies nearby may belong to something else.
std::vector<std::string> load_names(const ModelFiles& files, int classes, const MessageHandler& warn) {
  const auto file = files.names.empty() ? only_file_in(files.cfg.parent_path(), ".names") : files.names;
  if (!file) return numbered_names(classes);
  std::vector<std::string> names = read_names(*file);
  if (std::ssize(names) == classes) return names;
  const std::string mismatch =
      fmt::format("{}: has {} names, but {} has {} classes", *file, names.size(), files.cfg, classes);
  if (!files.names.empty()) throw Error(mismatch);
  tell(warn, "{}, so they are numbered", mismatch);
  return numbered_names(classes);
}

void run_on_picture(const Network& network, InferenceProgram& program, ImageView image, Fitting fitting) {
  require_valid(image);
  const Shape shape = network.graph.input_shape();
  const auto input = std::make_unique_for_overwrite<float[]>(shape.size());
  const Canvas canvas(input.get(), shape);
  if (image.channels == shape.channels) {
    fit_picture(image, fitting, canvas);
  } else {
    Image copy = {image.width, image.height, image.channels, {image.pixels.begin(), image.pixels.end()}};
    fit_picture(with_channels(std::move(copy), shape.channels), fitting, canvas);
  }
  program.run({input.get(), static_cast<std::size_t>(shape.size())});
}

Decoding decoding_for(const Network& network, const DetectOptions& options) {
  if (!network.is_detector())
    fail("{}: has no [yolo], [region] or [detection] layer, so it finds no boxes; use classify or run", network.source);
  if (!(options.threshold >= 0 && options.threshold <= 1 && options.nms >= 0 && options.nms <= 1)) {
    fail("the threshold is {} and nms is {}, but both run from 0 to 1", options.threshold, options.nms);
  }
  Fitting fitting = default_fitting(network);
  if (options.fit != Fit::as_trained) fitting = options.fit == Fit::letterbox ? Fitting::letterbox : Fitting::stretch;
  return {options.threshold, options.nms, fitting, options.tree_threshold};
}

Index count_samples(const Network& network, const Tensor& input) {
  const Shape shape = network.graph.input_shape();
  const Index samples = std::ssize(input.values) / shape.size();
  const bool fits = input.shape == std::vector<Index>{samples, shape.channels, shape.height, shape.width} ||
                    input.shape == std::vector<Index>{samples, shape.size()} ||
                    input.shape == std::vector<Index>{shape.channels, shape.height, shape.width};
  if (fits && samples > 0 && std::ssize(input.values) == samples * shape.size()) return samples;
  std::vector<std::string> sides(input.shape.size());
  std::ranges::transform(input.shape, sides.begin(), [](Index side) { return std::to_string(side); });
  fail("the input is {} with {} values, but {} takes N x {} x {} x {}", join(sides, " x "), input.values.size(),
       network.source, shape.channels, shape.height, shape.width);
}

std::map<int, Tensor> run_samples(const Network& network, InferenceProgram& program, const Tensor& input,
                                  bool in_sequence) {
  const Shape in = network.graph.input_shape();
  const Index samples = count_samples(network, input);
  const std::vector<int> layers = network.output_layers();
  const std::vector<const Head*> heads = network.detection_heads();
  const auto shape_of = [&](int layer) { return network.graph[network.layers[layer].output].shape; };

  std::map<int, Tensor> outputs;
  for (int i = 0; i < std::ssize(layers); ++i) {
    Shape shape = shape_of(layers[i]);
    if (!heads.empty() && heads[i]->as<GridHead>() != nullptr) shape = {static_cast<int>(shape.size()), 1, 1};
    require_memory(samples * shape.size() * Index{sizeof(float)}, "the output", "run fewer samples at a time");
    outputs[layers[i]] = {{samples, shape.channels, shape.height, shape.width},
                          std::vector<float>(samples * shape.size())};
  }
  Sequence sequence(program, network.graph, layers.size());
  for (Index n = 0; n < samples; ++n) {
    const std::span sample = std::span(input.values).subspan(n * in.size(), in.size());
    in_sequence ? sequence.step(sample) : program.run(sample);
    for (int i = 0; i < std::ssize(layers); ++i) {
      const std::span raw = program.output(i);
      const std::span out = std::span(outputs[layers[i]].values).subspan(n * raw.size(), raw.size());
      if (heads.empty()) {
        std::ranges::copy(raw, out.begin());
      } else {
        HeadOutputs(*heads[i], shape_of(layers[i]), in, raw.data()).activate(out);
      }
    }
  }
  return outputs;
}

}  // namespace

ModelFiles ModelFiles::in_folder(const fs::path& folder) {
  if (!is_folder(folder)) fail("{}: is not a folder; a model is a folder, or a .cfg followed by its .weights", folder);
  const auto pick = [&](std::initializer_list<const char*> preferred, std::string_view extension) {
    for (const char* name : preferred) {
      if (is_file(folder / name)) return folder / name;
    }
    if (auto only = only_file_in(folder, extension)) return *only;
    fail("{}: should hold exactly one {} file; name the .cfg and the .weights in place of the folder", folder,
         extension);
  };
  return {pick({run_file::kCfg}, ".cfg"), pick({run_file::kBest, run_file::kFinal, run_file::kLast}, ".weights"), {}};
}

struct Model::State {
  Device device;
  CfgFile cfg;
  Network network;
  std::vector<float> parameters;
  std::vector<std::string> names;
  ProgramPool programs;

  State(const ModelFiles& files, const LoadOptions& options)
      : device(or_default(options.device)),
        cfg(read_cfg(files.cfg, options.on_message)),
        network(build_network(cfg, options.size, options.on_message)),
        parameters(parameters_of(files, network)),
        programs(backend_of(device).compile_inference(network.graph, parameters,
                                                      Sequence::request(network.graph, 1, network.output_values()))) {
    // The output of a network that draws or regresses may be millions of values, and is not a list of classes.
    const Node& output = network.graph[network.output_values().front()];
    const bool has_classes = network.is_detector() || (output.shape.area() == 1 && output.as<Rearrange>() == nullptr);
    if (has_classes) names = load_names(files, network.classes(), options.on_message);
  }
};

Model::Model(const ModelFiles& files, const LoadOptions& options) : state_(std::make_shared<State>(files, options)) {}

bool Model::is_detector() const { return state_->network.is_detector(); }
Size Model::input_size() const {
  return {state_->network.graph.input_shape().width, state_->network.graph.input_shape().height};
}
int Model::input_channels() const { return state_->network.graph.input_shape().channels; }
const std::vector<std::string>& Model::class_names() const { return state_->names; }

std::vector<Detection> Model::detect(ImageView image, const DetectOptions& options) const {
  const Network& network = state_->network;
  const Decoding decoding = decoding_for(network, options);
  const ProgramPool::Loan program(state_->programs);
  const auto find = [&](ImageView shown) {
    run_on_picture(network, *program, shown, decoding.fitting);
    return decode_boxes(network, *program, 0, {shown.width, shown.height}, decoding);
  };
  const Size size = {image.width, image.height};
  std::vector<Detection> detections;
  for (const ScoredBox& found : options.tile ? find_in_tiles(image, input_size(), options.nms, find) : find(image)) {
    const Box box = options.clip ? found.box.in_pixels(size) : found.box.unclipped_in_pixels(size);
    if (box.width > 0 && box.height > 0)
      detections.push_back({found.class_id, state_->names[found.class_id], found.score, box});
  }
  return detections;
}

std::vector<Classification> Model::classify(ImageView image, int top) const {
  const Network& network = state_->network;
  if (is_detector() || state_->names.empty())
    fail("{}: is not a classifier; use {}", network.source, is_detector() ? "detect" : "run");
  if (top < 1) fail("the best {} classes were asked for; ask for at least 1", top);
  const ProgramPool::Loan program(state_->programs);
  run_on_picture(network, *program, image, default_fitting(network));
  std::vector<Classification> classes;
  const std::vector<float> scores = class_probabilities(network, program->output(0));
  for (const int k : best_classes(scores, top)) classes.push_back({k, state_->names[k], scores[k]});
  return classes;
}

std::map<int, Tensor> Model::run(const Tensor& input) const {
  return run_samples(state_->network, *ProgramPool::Loan(state_->programs), input, false);
}

std::map<int, Tensor> Model::run_sequence(const Tensor& input) const {
  return run_samples(state_->network, *ProgramPool::Loan(state_->programs), input, true);
}

Prediction Model::predict(std::span<const float> input, const Prediction* earlier) const {
  const Network& network = state_->network;
  const Shape in = network.graph.input_shape();
  if (std::ssize(input) != in.size())
    fail("the input has {} values, but {} takes {}", input.size(), network.source, in.size());
  std::vector<float> with_state;
  if (earlier != nullptr && !earlier->state_.empty()) {
    Index wanted = 0;
    for (const ValueId state : network.graph.next_states()) wanted += network.graph[state].shape.size();
    if (std::ssize(earlier->state_) != wanted) fail("{}: did not make the earlier prediction", network.source);
    with_state.assign(input.begin(), input.end());
    with_state.insert(with_state.end(), earlier->state_.begin(), earlier->state_.end());
  }
  const ProgramPool::Loan program(state_->programs);
  program->run(with_state.empty() ? input : with_state);

  Prediction prediction;
  const auto outputs = static_cast<int>(network.output_values().size());
  for (int i = 0; i < outputs + std::ssize(network.graph.next_states()); ++i) {
    std::vector<float>& values = i < outputs ? prediction.raw_.emplace_back() : prediction.state_;
    values.insert(values.end(), program->output(i).begin(), program->output(i).end());
  }
  prediction.output = prediction.raw_.back();
  if (const Head* last = is_detector() ? network.detection_heads().back() : nullptr)
    HeadOutputs(*last, network.graph[last->reads].shape, in, prediction.raw_.back().data()).activate(prediction.output);
  return prediction;
}

std::vector<Candidate> Model::candidates(const Prediction& prediction, Size picture,
                                         const DetectOptions& options) const {
  if (picture.width < 1 || picture.height < 1)
    fail("the picture is {}x{} pixels; at least 1x1 is needed", picture.width, picture.height);
  return find_candidates(state_->network, prediction.raw_, picture, decoding_for(state_->network, options));
}

void Model::export_onnx(const fs::path& path, const ExportOptions& options) const {
  if (extension_of(path) != ".onnx") fail("{}: the name should end in .onnx, so that it replaces no input", path);
  write_file(path, onnx::export_network(state_->network, state_->parameters, state_->names, options));
}

std::string Model::generate(const GenerateOptions& options) const {
  return generate_text(state_->network, *ProgramPool::Loan(state_->programs), options);
}

Image Model::dream(const Image& image, const DreamOptions& options) const {
  return dream_picture(backend_of(state_->device), state_->cfg, state_->network, state_->parameters, image, options);
}

Evaluation Model::evaluate(const fs::path& data, const EvaluateOptions& options) const {
  return evaluate_on(backend_of(state_->device), state_->network, state_->parameters, state_->names, data, options);
}

}  // namespace darkling

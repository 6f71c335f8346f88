// quantize(): calibrates, chooses the layers, measures, and writes the folder.
#include "darkling/quantize.hpp"
#include <fmt/ranges.h>
#include <algorithm>
#include "api/internals.hpp"
#include "formats/darknet/model_folder.hpp"
#include "formats/int8/int8_file.hpp"
#include "model/run_files.hpp"
#include "platform/output.hpp"
#include "platform/whole_files.hpp"
#include "quantize/calibration_data.hpp"
#include "quantize/selection.hpp"
#include "tasks/imported/metadata.hpp"
#include "tasks/imported/model.hpp"
#include "zoo/names.hpp"

namespace darkling {
namespace {

void require_room_for_model(const QuantizeOptions& options) {
  if (!is_folder(options.out)) return;
  for (const std::filesystem::path& file : list_folder(options.out)) {
    if (extension_of(file) == ".weights" || extension_of(file) == ".onnx" || file.filename() == run_file::kCheckpoint)
      fail("{}: holds {}, and the int8 model needs a folder of its own; choose another", options.out, file.filename());
  }
  for (const char* name : {run_file::kInt8, run_file::kCfg, run_file::kGraph, run_file::kNames}) {
    if (is_file(options.out / name) && !options.overwrite)
      fail("{}: already holds {}; replace it with --overwrite, or choose another folder", options.out, name);
  }
}

/// Some of its constants are worked out for one size, so that is fixed.
void write_hollow_graph(const std::filesystem::path& folder, const Network& network, const Graph& quantized) {
  std::set<int> int8_nodes;
  for (const auto& [node, filters] : quantization_of(quantized)) int8_nodes.insert(node);
  const onnx::reader::Feed& feed = network.imported.value().adapter->feed;
  std::vector<Index> sides = feed.shape;
  sides.front() *= feed.file_batch;
  onnx::reader::Metadata notes = {{imported::note::kInput, fmt::format("[{}]", fmt::join(sides, ", "))}};
  if (!network.class_names.empty()) notes[imported::note::kNames] = imported::describe(network.class_names);
  write_file(folder / run_file::kGraph, onnx::reader::copy_of_file(network.source, notes, int8_nodes));
}

void write_model(OutputFolder& output, const std::filesystem::path& origin, const Network& network,
                 const WeightedGraph& quantized) {
  const std::filesystem::path& folder = output.staging();
  network.imported ? write_hollow_graph(folder, network, quantized.graph) : write_description(folder, network);
  // With these, `eval` goes on scoring only what training held out.
  for (const char* name : {run_file::kData, run_file::kProvenance}) {
    if (is_file(origin / name)) write_file(folder / name, read_file(origin / name));
  }
  write_int8_file(folder / run_file::kInt8, quantized);
  output.commit({run_file::kCfg, run_file::kGraph, run_file::kNames, run_file::kData, run_file::kProvenance});
}

/// The medians of runs in turn, so that a busy machine slows both alike.
std::pair<double, double> time_both(Backend& backend, const std::array<const WeightedGraph*, 2>& models,
                                    const Network& network, const Samples& samples) {
  constexpr int kInRow = 3;  // The first finds the caches full of the other's weights.
  constexpr std::size_t kFewestRuns = 6;
  constexpr std::size_t kMostRuns = 300;
  std::vector<float> input(network.graph.input_shape().size());
  samples.make(0, input);
  std::array<std::unique_ptr<InferenceProgram>, 2> programs;
  std::array<std::vector<double>, 2> times;
  for (int i = 0; i < 2; ++i)
    programs[i] = backend.compile_inference(models[i]->graph, models[i]->parameters, {1, network.output_values()});
  for (const Stopwatch all; times[0].size() < kFewestRuns || (all.seconds() < 1 && times[0].size() < kMostRuns);) {
    for (int i = 0; i < 2; ++i) {
      for (int run = 0; run < kInRow; ++run) times[i].push_back(milliseconds_of([&] { programs[i]->run(input); }));
    }
  }
  return {median(times[0]), median(times[1])};
}

/// The float model, on a device that has int8 kernels.
LoadedNetwork load_for_quantizing(const ModelFiles& files, const DataPaths& data, LoadOptions options) {
  if (files.weights.empty()) fail("{}: needs its weights to be quantized", files.cfg);
  if (is_int8_file(files.weights)) fail("{}: is int8 already; give the model that it was made from", files.weights);
  if (!options.device || !backend_of(*options.device).has_int8())
    options.device = Device("cpu", options.device ? options.device->threads() : 0);
  if (!backend_of(*options.device).has_int8())
    fail("int8 needs a processor with AVX2 or Arm's dot products, and this one has neither; use the float model here");
  if (onnx::reader::is_onnx_file(files.cfg)) {
    if (onnx::reader::read_file(files.cfg).uses("DequantizeLinear"))
      fail("{}: is int8 already; give the model that it was made from", files.cfg);
    if (data.size() == 1 && extension_of(data.front()) == ".npy") options.input_shape = load_npy(data.front()).shape;
  }
  LoadedNetwork model(files, options);
  if (model.network.is_recurrent())
    fail("{}: is recurrent, and only feed-forward networks can be quantized", files.cfg);
  load_names(files, model.network, options.on_message);
  return model;
}

}  // namespace

QuantizeResult quantize(const ModelFiles& files, const QuantizeOptions& quantize_options, const LoadOptions& options) {
  const auto& [source, out, max_loss, overwrite, on_progress] = quantize_options;
  if (max_loss && !(*max_loss >= 0 && *max_loss <= 1)) fail("the largest loss is {}, but runs from 0 to 1", *max_loss);
  OutputFolder output(out, {source.with({files.cfg, files.weights, files.names}), overwrite});
  require_room_for_model(quantize_options);
  LoadedNetwork model = load_for_quantizing(files, source, options);
  Backend& backend = model.backend;
  const Network& network = model.network;
  const WeightedGraph exact = {network.graph, std::move(model.parameters)};
  const StageReporter report = [&](const std::string& stage, Index done, Index total) {
    if (quantize_options.on_progress && !quantize_options.on_progress(stage, done, total))
      fail("quantizing was stopped");
  };

  CalibrationData data(source, network, files.weights.parent_path(), backend.threads(), options.on_message);
  const Samples samples = data.samples();
  QuantizeResult result = {.calibration_samples = samples.count};
  if (data.can_score()) result.before.evaluation = data.score(backend, exact);
  std::function<bool(const WeightedGraph&)> is_accurate;
  if (max_loss) {
    if (!result.before.evaluation || result.before.evaluation->metrics.empty())
      fail("{}: gives no AP50 or top-1 to hold --max-loss to; that needs a data set with labels and a validation set",
           source.name());
    const std::string& key = label_kind_of(network).facts().accuracy;
    is_accurate = [&,
                   least = result.before.evaluation->metrics.value(key) - *max_loss](const WeightedGraph& candidate) {
      return data.score(backend, candidate).metrics.value(key) >= least;
    };
  }

  const Calibration calibration(backend, exact.graph, exact.parameters, samples, report);
  const Selection selection = select_layers(backend, network, calibration, samples, is_accurate, report);
  const WeightedGraph quantized = calibration.assemble(selection.layers);
  result.output_error = selection.output_error;
  for (const int layer : calibration.layers())
    (selection.layers.contains(layer) ? result.int8_layers : result.sensitive_layers).push_back(layer);
  if (selection.layers.empty()) {
    log_warning(options.on_message, "all layers stay in floating point, since they are too {} for int8",
                result.sensitive_layers.empty() ? "thin" : "sensitive");
  }
  if (data.can_score()) result.after.evaluation = data.score(backend, quantized);
  std::tie(result.before.milliseconds, result.after.milliseconds) =
      time_both(backend, {&exact, &quantized}, network, samples);

  write_model(output, files.weights.parent_path(), network, quantized);
  for (const auto& [figures, file] :
       {std::pair(&result.before, files.weights), {&result.after, out / run_file::kInt8}}) {
    figures->bytes = InputFile(file).size();
    if (figures->evaluation) figures->evaluation->weights = file;
  }
  return result;
}

}  // namespace darkling

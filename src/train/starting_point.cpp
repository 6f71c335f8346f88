#include "train/starting_point.hpp"

#include "base/text.hpp"
#include "data/importers/lists.hpp"
#include "data/run_data.hpp"
#include "formats/darknet/weights.hpp"
#include "model/run_files.hpp"
#include "tasks/registry.hpp"
#include "train/learner.hpp"
#include "zoo/fine_tuning.hpp"
#include "zoo/hub.hpp"
#include "zoo/model_files.hpp"
#include "zoo/names.hpp"

namespace darkling {
namespace {

using StartKind = StartingPoint::Kind;

bool has_other_classes(const TrainOptions& options) {
  const Network network = build_network(read_cfg(options.cfg));
  Findings unused;
  std::size_t named = 0;
  unused.attempt([&] {
    const Dataset dataset =
        open_to_train(options.data, {.labels = label_kind_of(network).facts().level, .names = options.names}, unused);
    if (!dataset.names_origin.empty()) named = dataset.names.size();
  });
  return named > 0 && static_cast<int>(named) != network.classes();
}

std::optional<ModelFiles> find_trained_model(const TrainOptions& options) {
  if (options.weights.empty() || options.data.empty()) return std::nullopt;
  if (!options.cfg.empty()) {
    if (!weights_fit(options.weights, options.cfg) || !has_other_classes(options)) return std::nullopt;
    return ModelFiles{options.cfg, options.weights, {}};
  }
  if (!options.template_name.empty()) return std::nullopt;
  if (is_folder(options.weights)) return ModelFiles::in_folder(options.weights);
  const auto cfg = find_cfg_for(options.weights);
  return cfg ? std::optional(ModelFiles{*cfg, options.weights, {}}) : std::nullopt;
}

/// Takes a name, a file or "none".
void choose_backbone(const std::string& wanted, StartingPoint& start) {
  if (extension_of(wanted) == ".safetensors" || extension_of(wanted) == ".onnx" ||
      (is_file(wanted) && find_backbone(wanted) == nullptr)) {
    start.backbone_file = wanted;
    start.backbone = &identify_backbone(wanted);
    return;
  }
  start.backbone = find_backbone(wanted);
  if (*start.backbone != nullptr || wanted == "none") return;
  std::vector<std::string> names;
  for (const Backbone& backbone : all_backbones()) names.emplace_back(backbone.name);
  fail("there is no backbone {}; give {}, none, or a .safetensors or .onnx file", excerpt(wanted), join(names, ", "));
}

void note_obstacles(const std::optional<Network>& network, Findings& findings) {
  if (network) std::ranges::copy(network->training_obstacles(), std::back_inserter(findings.faults));
}

/// The same command must go on with a run, so a cfg that was refitted for it need not be the run's.
void require_same_cfg(const TrainOptions& options, const Network& own) {
  ModelSpec given = read_cfg(options.cfg);
  if (options.size) given.resize(options.size->width, options.size->height);
  // These are results of the run.
  given.threshold = own.threshold;
  given.trained_on = own.trained_on;
  given.preprocessing.tiling.above = own.preprocessing.tiling.above;
  given.preprocessing.tiling.usual_picture = own.preprocessing.tiling.usual_picture;
  if (!given.preprocessing.value_range) given.preprocessing.value_range = own.preprocessing.value_range;
  if (have_same_cfg(given, own)) return;
  const bool was_refitted = options.epochs || options.minutes || options.batch || options.learning_rate ||
                            !options.backbone.empty() ||
                            (!options.weights.empty() && build_network(given).classes() != own.classes());
  if (!was_refitted)
    fail("{}: differs from {}, which the run goes on with; edit that one, and resume without a cfg", options.cfg,
         own.source);
  log_info(options.on_message, "the run goes on with {}, so any change to {} has no effect", own.source, options.cfg);
}

}  // namespace

StartingPoint read_starting_point(const TrainOptions& options, Findings& findings) {
  if (extension_of(options.weights) == ".onnx")
    fail(
        "{}: is an ONNX model, which can be run but not trained; give a YOLOX as --backbone, or let any other label "
        "pictures with "
        "`darkling detect --labels`, and train on those",
        options.weights);
  StartingPoint start = {.weights = options.weights};
  if (const std::optional<ModelFiles> files = find_trained_model(options)) {
    start = {StartKind::trained_model, build_network(read_cfg(files->cfg, options.on_message)), files->weights};
    load_names(*files, *start.network, options.on_message);
    return start;
  }
  std::string backbone = options.backbone;
  if (!options.cfg.empty()) {
    start.kind = StartKind::cfg;
    start.network = check_cfg(options.cfg, options.size, findings.faults, findings.warner());
    if (!options.data.empty()) note_obstacles(start.network, findings);
    if (start.network && backbone.empty()) backbone = start.network->recipe.backbone;
  }
  if (options.weights.empty() && !backbone.empty()) findings.attempt([&] { choose_backbone(backbone, start); });
  return start;
}

StartingPoint read_stopped_run(const TrainOptions& options, Findings& findings) {
  StartingPoint start = {StartKind::stopped_run,
                         check_cfg(options.out / run_file::kCfg, {}, findings.faults, findings.warner())};
  note_obstacles(start.network, findings);
  if (!start.network) return start;
  if (!options.cfg.empty()) require_same_cfg(options, *start.network);
  if (is_file(options.out / run_file::kNames)) start.network->class_names = read_names(options.out / run_file::kNames);
  return start;
}

std::optional<std::string> try_to_fetch_backbone(const TrainOptions& options, const Backbone& backbone,
                                                 StartingPoint& start, bool has_stand_in) {
  bool was_stopped = false;
  const auto go_on = [&](Index bytes, Index total) {
    was_stopped = options.on_download && !options.on_download(bytes, total);
    return !was_stopped;
  };
  try {
    if (start.backbone_file.empty())
      start.backbone_file = fetch_backbone(backbone, {go_on, options.on_message}, has_stand_in);
  } catch (const Error& error) {
    if (was_stopped) throw;
    return error.what();
  }
  return std::nullopt;
}

void fetch_backbone_for(const TrainOptions& options, const Backbone& backbone, StartingPoint& start) {
  if (const auto obstacle = try_to_fetch_backbone(options, backbone, start, false))
    fail(
        "the backbone {} cannot be had: {}. Try again; or copy {}{} and give it as "
        "--backbone; or give --backbone none to train from scratch, which makes a much worse model",
        backbone.name, *obstacle, backbone.yolox ? "" : "model.safetensors from huggingface.co/", backbone.origin);
}

std::vector<float> first_parameters(const TrainOptions& options, const StartingPoint& start, const Network& network,
                                    const Backbone* backbone) {
  std::vector<float> parameters = starting_parameters(network, Random(options.seed).fork(kInitialWeights));
  if (start.kind == StartKind::trained_model) {
    transfer_weights(*start.network, read_weights(start.weights, *start.network), network, parameters);
  } else if (!start.weights.empty()) {
    log_info(options.on_message, "{}", read_starting_weights(start.weights, network, parameters));
  } else if (backbone != nullptr && !start.backbone_file.empty()) {
    log_info(options.on_message, "{}", load_backbone(*backbone, start.backbone_file, network, parameters));
  }
  return parameters;
}

}  // namespace darkling

#include "train/starting_point.hpp"

#include "data/sampler.hpp"
#include "data/task_choice.hpp"
#include "formats/darknet/weights.hpp"
#include "train/learner.hpp"
#include "zoo/budget.hpp"
#include "zoo/fine_tuning.hpp"
#include "zoo/hub.hpp"
#include "zoo/model_files.hpp"
#include "zoo/names.hpp"

namespace darkling {
namespace {

bool has_other_classes(const TrainOptions& options) {
  const Network network = build_network(read_cfg(options.cfg));
  Findings unused;
  std::size_t named = 0;
  unused.attempt([&] {
    const Dataset dataset =
        open_dataset(options.data, {.labels = task_of(network).facts().labels, .names = options.names}, unused);
    if (!dataset.names_origin.empty()) named = dataset.names.size();
  });
  return named > 0 && static_cast<int>(named) != network.classes();
}

std::optional<ModelFiles> find_model(const TrainOptions& options) {
  if (options.weights.empty()) return std::nullopt;
  if (!options.cfg.empty()) {
    if (!weights_fit(options.weights, options.cfg) || !has_other_classes(options)) return std::nullopt;
    return ModelFiles{options.cfg, options.weights, {}};
  }
  if (!options.template_name.empty()) return std::nullopt;
  if (is_folder(options.weights)) return ModelFiles::in_folder(options.weights);
  const auto cfg = find_cfg_for(options.weights);
  return cfg ? std::optional(ModelFiles{*cfg, options.weights, {}}) : std::nullopt;
}

std::vector<float> random_start(const TrainOptions& options, const Network& network) {
  return starting_parameters(network, Random(options.seed).fork(kInitialWeights));
}

TaskKind choose_task(const TrainOptions& options, const Dataset& dataset, const Template& chosen) {
  const auto [suggested, reason] = suggest_task(dataset);
  const TaskKind task = options.task.value_or(suggested);
  if (task > TaskKind::boxes && chosen.backbone.empty()) {
    if (options.task)
      fail("the template {} finds only boxes; for {}, take small or large", chosen.name, task_name(task));
    log_info(options.on_message, "training boxes, which is all that the template {} finds", chosen.name);
    return TaskKind::boxes;
  }
  if (!options.task && !reason.empty())
    log_info(options.on_message, "the task is {}, since {}; --task chooses another", task_name(task), reason);
  return task;
}

std::string describe_network(const Network& network, const Dataset& dataset) {
  const Recipe& recipe = network.recipe;
  if (dataset.form == DataForm::text) return fmt::format("sequences of {} characters", recipe.time_steps);
  const Shape input = network.graph.input_shape();
  return fmt::format("{} classes, {:.2f} GFLOP a picture at {}x{}", network.classes(),
                     forward_operations(network.graph) / 1e9, input.width, input.height);
}

}  // namespace

StartingPoint::StartingPoint(const TrainOptions& options, Communicator& communicator)
    : options_(options),
      communicator_(communicator),
      has_weights_(!options.weights.empty()),
      model_(find_model(options)) {
  communicator.broadcast(std::as_writable_bytes(std::span(&has_weights_, 1)));
  std::string path = model_ ? model_->cfg.native() : "";
  std::string text = model_ ? read_cfg(model_->cfg).text : "";
  communicator.follow_leader(path);
  communicator.follow_leader(text);
  if (!text.empty()) model_cfg_ = parse_cfg(text, path, options.on_message);
}

void StartingPoint::complete(Project& project, bool needs_backbone) {
  if (model_cfg_ && project.tuned) {
    fine_tune(project);
  } else if (project.cfg) {
    adjust_cfg(project, needs_backbone);
  } else {
    fill_in_template(project, needs_backbone);
  }
  if (options_.learning_rate)
    set_cfg(project, edited(*project.cfg, {{0, "learning_rate", fmt::format("{}", *options_.learning_rate)}}));
  Findings findings = {find_training_obstacles(*project.network)};
  findings.raise({});
  require_fit(*project.dataset, *project.network);
  if (backbone_ == nullptr || !needs_backbone || !communicator_.leads()) return;
  project.start = random_start(options_, *project.network);
  const int layers = load_backbone(*backbone_, Safetensors(backbone_file_), *project.network, project.start);
  log_info(options_.on_message, "layers 0 to {} start from {}, in {}", layers - 1, backbone_->name, backbone_file_);
}

void StartingPoint::fine_tune(Project& project) const {
  const CfgFile cfg = options_.size ? with_size(*model_cfg_, options_.size->width, options_.size->height) : *model_cfg_;
  set_cfg(project, refit_cfg(cfg, *project.tuned, *project.dataset, options_));
  project.dataset->renumber_classes(project.network->class_map);
  if (!model_) return;
  const TrainedModel model = {*project.tuned, read_weights(model_->weights, *project.tuned),
                              load_names(*model_, project.tuned->classes(), options_.on_message)};
  project.start = random_start(options_, *project.network);
  const std::string kept = transfer_weights(model, *project.network, project.dataset->names, project.start);
  log_info(options_.on_message, "fine-tuning {}: {}; {}", model_->weights,
           describe_network(*project.network, *project.dataset), kept);
}

void StartingPoint::fill_in_template(Project& project, bool needs_backbone) {
  const Dataset& dataset = *project.dataset;
  if (options_.task) require_labels_for(*options_.task, dataset);
  const bool names_backbone = !options_.backbone.empty() && options_.backbone != "none";
  const Template& chosen = find_template(
      options_.template_name.empty() && names_backbone ? "small" : options_.template_name, dataset, has_weights_);
  if (chosen.backbone.empty() && names_backbone)
    fail("the template {} has no backbone; small and large have one", chosen.name);
  const TaskKind task = choose_task(options_, dataset, chosen);
  if (!chosen.backbone.empty())
    choose_backbone(options_.backbone.empty() ? std::string(chosen.backbone) : options_.backbone);
  const Backbone* layout = backbone_ != nullptr ? backbone_ : find_backbone(chosen.backbone);
  if (needs_backbone && !has_weights_) fetch(names_backbone);

  std::string remark;
  set_cfg(project,
          fill_template(chosen, {dataset, options_.size, layout, backbone_ == nullptr, task}, options_, remark));
  log_info(options_.on_message, "using the {} template: {}{}", chosen.name, describe_network(*project.network, dataset),
           remark);
  if (has_weights_) backbone_ = nullptr;
  if (options_.weights.empty()) return;
  project.start = random_start(options_, *project.network);
  log_info(options_.on_message, "{}", read_starting_weights(options_.weights, *project.network, project.start));
}

void StartingPoint::adjust_cfg(Project& project, bool needs_backbone) {
  const Recipe recipe = project.network->recipe;
  std::vector<CfgEdit> edits;
  if (options_.batch) {
    edits.push_back({0, "batch", std::to_string(*options_.batch)});
    edits.push_back({0, "subdivisions",
                     std::to_string(subdivisions_for(*options_.batch, recipe.micro_batch_size / recipe.time_steps))});
  }
  const std::string& wanted = options_.backbone.empty() ? recipe.backbone : options_.backbone;
  if (!has_weights_ && !wanted.empty()) choose_backbone(wanted);
  if (!has_weights_ && backbone_ == nullptr && !recipe.backbone.empty()) {
    // Random weights are not worth sparing.
    edits.insert(edits.end(), {{0, "backbone", ""}, {0, "freeze", ""}});
    for (int section = 1; section < std::ssize(project.cfg->sections); ++section)
      edits.push_back({section, "learning_rate", ""});
  }
  if (!edits.empty()) set_cfg(project, edited(*project.cfg, edits));
  if (options_.epochs) {
    const Index steps = *steps_asked_for(options_, project.dataset->training.size(), project.network->recipe.batch());
    set_cfg(project, with_length(*project.cfg, recipe.schedule, steps));
  }
  if (needs_backbone) fetch(true);
}

void StartingPoint::choose_backbone(const std::string& wanted) {
  std::string name = wanted;
  if (communicator_.leads() &&
      (extension_of(wanted) == ".safetensors" || (is_file(wanted) && find_backbone(wanted) == nullptr))) {
    backbone_file_ = wanted;
    name = identify_backbone(Safetensors(wanted)).name;
  }
  communicator_.follow_leader(name);
  backbone_ = find_backbone(name);
  if (backbone_ != nullptr || name == "none") return;
  std::vector<std::string> names;
  for (const Backbone& backbone : all_backbones()) names.emplace_back(backbone.name);
  fail("there is no backbone {}; give {}, none, or a .safetensors file", excerpt(name), join(names, ", "));
}

void StartingPoint::fetch(bool was_asked_for) {
  if (backbone_ == nullptr) return;
  bool is_missing = false;
  bool was_stopped = false;
  const auto go_on = [&](Index bytes, Index total) {
    was_stopped = options_.on_download && !options_.on_download(bytes, total);
    return !was_stopped;
  };
  try {
    if (communicator_.leads() && backbone_file_.empty())
      backbone_file_ = fetch_backbone(*backbone_, {go_on, options_.on_message});
  } catch (const Error& error) {
    const std::string advice =
        fmt::format("copy model.safetensors from huggingface.co/{} and give it as --backbone", backbone_->repository);
    if (was_stopped) throw;
    if (was_asked_for)
      fail("the backbone {} cannot be had: {}. Try again, give --backbone none, or {}", backbone_->name, error.what(),
           advice);
    log_warning(options_.on_message,
                "training from scratch, which gives a much worse model, since the backbone {} cannot be had: {}. For "
                "a better one, {}",
                backbone_->name, error.what(), advice);
    is_missing = true;
  }
  communicator_.broadcast(std::as_writable_bytes(std::span(&is_missing, 1)));
  if (is_missing) backbone_ = nullptr;
}

}  // namespace darkling

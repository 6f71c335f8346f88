#include "train/trainer.hpp"

#include "base/text.hpp"
#include "distributed/agreement.hpp"
#include "platform/machine.hpp"
#include "platform/whole_files.hpp"
#include "runtime/precision.hpp"
#include "train/learner.hpp"
#include "train/run.hpp"
#include "train/run_length.hpp"
#include "zoo/budget.hpp"

namespace darkling {
namespace {

using namespace run_file;

/// The largest micro-batch that fits on every rank.
int agree_on_micro_batch_size(Backend& backend, Communicator& communicator, const Project& project, bool augment,
                              Index available_bytes) {
  int size = choose_micro_batch_size(backend, *project.cfg, *project.network, augment,
                                     available_bytes / communicator.neighbours().count_on_host);
  for (const std::string& other : communicator.gather(std::to_string(size))) size = std::min(size, std::stoi(other));
  return size;
}

void follow_leader(Communicator& communicator, Checkpoint& checkpoint) {
  communicator.broadcast(std::as_writable_bytes(std::span(&checkpoint.state, 1)));
  for (std::vector<float>& array : checkpoint.arrays) communicator.follow_leader(array);
}

Checkpoint first_checkpoint(Backend& backend, Communicator& communicator, const TrainOptions& options,
                            Project& project) {
  const Network& network = *project.network;
  if (options.start_step < 0) fail("the start step is {}, but must be at least 0", options.start_step);
  Checkpoint checkpoint;
  std::vector<float>& parameters = checkpoint.arrays[0];
  parameters = project.start.empty() ? starting_parameters(network, Random(options.seed).fork(kInitialWeights))
                                     : std::move(project.start);
  const bool fresh = std::ranges::any_of(network.graph.parameters(), [&](const ParameterTensor& tensor) {
    return tensor.role == ParameterTensor::Role::variance && std::ranges::max(tensor.in(std::span(parameters))) == 0;
  });
  const int micro_batch_size =
      agree_on_micro_batch_size(backend, communicator, project, options.augment, available_memory() / 10 * 9);
  if (micro_batch_size < network.recipe.micro_batch_size) {
    log_info(options.on_message,
             "memory is short, so a micro-batch takes {} samples in place of {}; the batch stays {}", micro_batch_size,
             network.recipe.micro_batch_size, network.recipe.batch());
  }
  const Precision precision = options.precision.value_or(
      backend.precision() != Precision::fp32 ? backend.precision() : network.recipe.precision);
  if (options.precision || precision != Precision::fp32) warn_of_precision(backend, precision, options.on_message);
  checkpoint.state = {.seed = options.seed,
                      .start_step = options.start_step,
                      .step = options.start_step,
                      .micro_batch_size = micro_batch_size,
                      .augment = options.augment ? 1 : 0,
                      .shuffle = options.shuffle ? 1 : 0,
                      .fresh_statistics = fresh ? 1 : 0,
                      .best_fitness = std::numeric_limits<double>::lowest(),
                      .precision = static_cast<Index>(backend.resolve(precision)),
                      .loss_scale = backend.resolve(precision) == Precision::fp16 ? Learner::kFirstLossScale : 1};
  return checkpoint;
}

void prepare_folder(const RunFolder& folder, const TrainOptions& options, const Project& project) {
  folder.remove_earlier_run();
  write_file(folder / kCfg, project.cfg->text);
  for (const std::filesystem::path& file : project.network->attachments) {
    const std::filesystem::path copy = options.out / file.filename();
    if (!is_file(copy)) write_file(copy, read_file(file));
  }
  if (!project.dataset->names.empty()) write_file(folder / kNames, join(project.dataset->names, "\n") + "\n");
  write_file(folder / kData, project.data_fingerprint.text());
}

TrainResult start_run(Backend& backend, Communicator& communicator, const TrainOptions& options) {
  // Without a checkpoint there is nothing to resume, but there may be the first files of a run that was cut short.
  const bool overwrite = options.overwrite || (options.resume && !is_file(options.out / kBest) &&
                                               !is_file(options.out / kFinal) && !is_file(options.out / kLast));
  const std::array inputs = {options.cfg, options.weights, options.names,
                             options.weights / (options.weights.empty() ? "" : kCfg)};
  if (communicator.leads()) require_room_for_run(options.out, overwrite, inputs);
  Project project = open_project(options, backend.threads(), communicator, {}, true);
  const bool takes_default = options.cfg.empty() && options.weights.empty() && options.template_name.empty();
  if (takes_default && !project.network->recipe.backbone.empty() && backend.own_free_memory())
    log_info(
        options.on_message,
        "this template is sized for two processor cores; on a GPU, try --template large, or --minutes for a longer "
        "run");
  Checkpoint checkpoint = first_checkpoint(backend, communicator, options, project);
  follow_leader(communicator, checkpoint);
  if (options.minutes) {
    const Index steps = options.start_step + steps_within(*options.minutes, backend, communicator, project, checkpoint);
    set_cfg(project, with_length(*project.cfg, project.network->recipe.schedule, steps));
    checkpoint.state.minutes = *options.minutes;
  }
  const Index last_step = settle_length(options, project, checkpoint.state, false);

  std::optional<RunFolder> folder;
  if (communicator.leads()) {
    folder.emplace(options.out);
    require_room_for_run(options.out, overwrite, inputs);
    prepare_folder(*folder, options, project);
    write_checkpoint(*folder / kCheckpoint, checkpoint);
  }
  return run_from({backend, communicator, options, project, folder ? &*folder : nullptr, last_step},
                  std::move(checkpoint));
}

/// The run's own cfg, which only rank 0 need be able to see.
CfgFile cfg_to_resume(Communicator& communicator, const TrainOptions& options) {
  std::string text = communicator.leads() ? read_cfg(options.out / kCfg).text : "";
  communicator.follow_leader(text);
  CfgFile own = parse_cfg(text, options.out / kCfg, options.on_message);
  if (options.cfg.empty() || !communicator.leads()) return own;
  CfgFile given = read_cfg(options.cfg);
  if (options.size) given = with_size(given, options.size->width, options.size->height);
  if (given.text == own.text) return own;
  const bool was_refitted =
      options.epochs || options.minutes || options.batch || options.learning_rate || !options.backbone.empty() ||
      (!options.weights.empty() && build_network(given).classes() != build_network(own).classes());
  if (!was_refitted)
    fail("{}: differs from {}, which the run goes on with; edit that one, and resume without a cfg", options.cfg,
         own.path);
  log_info(options.on_message, "the run goes on with {}, so any change to {} has no effect", own.path, options.cfg);
  return own;
}

void require_same_recipe(const TrainOptions& options, const Network& network) {
  const Recipe& recipe = network.recipe;
  const int batch = recipe.batch() / recipe.time_steps;
  if (options.batch.value_or(batch) != batch ||
      options.learning_rate.value_or(recipe.schedule.rate) != recipe.schedule.rate) {
    fail(
        "{}: has batch={} and learning_rate={}, which the run goes on with; to change them, edit that file and resume "
        "without --batch and --lr",
        network.source, batch, recipe.schedule.rate);
  }
}

void warn_of_kept_precision(const Backend& backend, const TrainOptions& options, Precision kept) {
  warn_of_precision(backend, kept, options.on_message);
  if (options.precision && backend.resolve(*options.precision) != backend.resolve(kept)) {
    log_warning(options.on_message, "the run began in {}, and goes on in that, not in {}", precision_name(kept),
                precision_name(*options.precision));
  }
}

void compare_with_first_data(const TrainOptions& options, const Project& project) {
  using enum DataFingerprint::Match;
  switch (project.data_fingerprint.compare(DataFingerprint::of_run(options.out))) {
    case same: return;
    case classes_swapped:
      fail(
          "{}: has the labels that this run started with, but under other classes; undo the change to the class names "
          "or numbers, or start a new run",
          options.data);
    case same_file_names:
      return log_warning(options.on_message, "{}: its labels or pictures have changed since this run started",
                         options.data);
    case other:
      return log_info(options.on_message,
                      "{}: is not the data that this run started with, so a held-out part may have been trained on",
                      options.data);
  }
}

TrainResult resume_run(Backend& backend, Communicator& communicator, TrainOptions options) {
  std::optional<RunFolder> folder;
  if (communicator.leads()) folder.emplace(options.out);
  const CfgFile cfg = cfg_to_resume(communicator, options);
  options.cfg = cfg.path;
  options.weights.clear();
  options.template_name.clear();
  options.backbone.clear();
  options.size.reset();

  Checkpoint checkpoint = communicator.leads() ? read_checkpoint(options.out / kCheckpoint) : Checkpoint();
  follow_leader(communicator, checkpoint);
  options.shuffle = checkpoint.state.shuffle != 0;
  Project project = open_project(options, backend.threads(), communicator, cfg);
  const Network& network = *project.network;
  require_parameters(options.out / kCheckpoint, checkpoint, network.graph.parameter_count());
  if (communicator.leads()) compare_with_first_data(options, project);
  const int fitting =
      agree_on_micro_batch_size(backend, communicator, project, checkpoint.state.augment != 0, available_memory());
  if (fitting < checkpoint.state.micro_batch_size || network.recipe.batch() % checkpoint.state.micro_batch_size != 0 ||
      checkpoint.state.micro_batch_size % network.recipe.runs.length != 0) {
    log_info(options.on_message, "a micro-batch now takes {} samples in place of {}", fitting,
             checkpoint.state.micro_batch_size);
    checkpoint.state.micro_batch_size = fitting;
  }
  require_same_recipe(options, network);
  warn_of_kept_precision(backend, options, static_cast<Precision>(checkpoint.state.precision));
  const Index last_step = settle_length(options, project, checkpoint.state, true);
  log_info(options.on_message, "resuming after step {}", checkpoint.state.step);
  return run_from({backend, communicator, options, project, folder ? &*folder : nullptr, last_step},
                  std::move(checkpoint));
}

}  // namespace

TrainResult run_training(Backend& backend, Communicator& communicator, TrainOptions options) {
  if (options.out.empty()) fail("no folder was given for the run");
  require_same_request(communicator, backend, options);
  if (!communicator.leads()) {
    options.weights.clear();
    options.on_message = {};
  }
  bool resumes = options.resume && is_file(options.out / kCheckpoint);
  communicator.broadcast(std::as_writable_bytes(std::span(&resumes, 1)));
  if (resumes) return resume_run(backend, communicator, std::move(options));
  if (options.resume)
    log_info(options.on_message, "{}: holds no checkpoint, so the run starts from the beginning", options.out);
  return start_run(backend, communicator, options);
}

}  // namespace darkling

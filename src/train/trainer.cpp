#include "train/trainer.hpp"

#include <cmath>

#include "base/machine.hpp"
#include "base/stopwatch.hpp"
#include "base/text.hpp"
#include "formats/weights.hpp"
#include "train/learner.hpp"
#include "train/project.hpp"
#include "train/report.hpp"
#include "train/run_folder.hpp"
#include "train/schedule.hpp"

namespace darkling {
namespace {

using namespace run_file;

constexpr Index kMostSkippedInARow = 5;
constexpr double kSecondsBetweenSaves = 30;
constexpr Index kMostSteps = std::numeric_limits<int>::max();

Index find_last_step(const TrainOptions& options, const Network& network, const RunState& state) {
  const Index last = options.steps.value_or(network.recipe.schedule.length);
  if (last == 0 && !options.steps) fail("{}: max_batches is 0 or missing; set it, or give --steps", network.source);
  if (last <= state.start_step || last > kMostSteps) {
    fail("the run would start after step {} and end with step {}; give {} from {} to {}", state.start_step, last,
         options.steps ? "--steps" : "max_batches or --steps", state.start_step + 1, kMostSteps);
  }
  return last;
}

Checkpoint first_checkpoint(Backend& backend, const TrainOptions& options, Project& project) {
  const Network& network = *project.network;
  if (options.start_step < 0) fail("the start step is {}, but must be at least 0", options.start_step);
  Checkpoint checkpoint;
  std::vector<float>& parameters = checkpoint.slots[0];
  parameters = options.weights.empty() ? initial_parameters(network.graph, Random(options.seed).fork(kInitialWeights))
                                       : std::move(project.start);
  const bool fresh = std::ranges::any_of(network.graph.parameters(), [&](const ParameterTensor& tensor) {
    return tensor.role == ParameterTensor::Role::variance && std::ranges::max(tensor.in(std::span(parameters))) == 0;
  });
  const int pass_size = choose_pass_size(backend, *project.cfg, network, options.augment, available_memory() / 10 * 9);
  if (pass_size < network.recipe.pass_size) {
    tell(options.on_message, "memory is short, so a pass takes {} samples in place of {}; the batch stays {}",
         pass_size, network.recipe.pass_size, network.recipe.batch());
  }
  checkpoint.state = {.seed = options.seed,
                      .start_step = options.start_step,
                      .step = options.start_step,
                      .pass_size = pass_size,
                      .augment = options.augment ? 1 : 0,
                      .shuffle = options.shuffle ? 1 : 0,
                      .fresh_statistics = fresh ? 1 : 0,
                      .best_merit = std::numeric_limits<double>::lowest()};
  return checkpoint;
}

class Run {
 public:
  Run(Backend& backend, const TrainOptions& options, const Project& project, const RunFolder& folder,
      Checkpoint checkpoint)
      : backend_(backend),
        options_(options),
        project_(project),
        network_(*project.network),
        dataset_(*project.dataset),
        folder_(folder),
        state_(checkpoint.state),
        history_(std::move(checkpoint.history)),
        last_step_(find_last_step(options, network_, state_)),
        learner_(backend, *project.cfg, network_, state_, checkpoint.slots) {}

  TrainResult run() && {
    tell(options_.on_message,
         "training on {} samples, validating on {}; steps {} to {} of {} samples each, on {} with {} threads",
         dataset_.training.size(), dataset_.validation.size(), state_.step + 1, last_step_, network_.recipe.batch(),
         backend_.name(), backend_.threads().size());
    const auto sampler = make_sampler({dataset_, dataset_.training, network_, *project_.cache}, state_.augment != 0);
    Loader loader(*sampler, backend_.threads(), loader_settings());
    const Stopwatch running;
    TrainResult result;
    for (bool going = true; going && state_.step < last_step_;) {
      const Stopwatch loading;
      const Batch& batch = loader.get(state_.step - state_.start_step);
      result.loading_seconds += loading.seconds();
      going = take_step(batch);
    }
    result.step = state_.step;
    result.finished = state_.step >= last_step_;
    if (result.finished) {
      finish();
      if (assessment_) result.validation = assessment_->summary;
    } else {
      save_weights(kLast, learner_.parameters());
      save();
    }
    result.seconds = running.seconds();
    return result;
  }

 private:
  LoaderSettings loader_settings() const {
    const Random random(state_.seed);
    const bool multi_scale = state_.augment != 0 && dataset_.form == Dataset::Form::pictures;
    return {.examples = dataset_.training.size(),
            .batch = network_.recipe.batch(),
            .shuffle = state_.shuffle != 0,
            .random = random.fork(kSamples),
            .shape_of =
                [=, this](Index number) {
                  return multi_scale ? input_shape_at(network_, state_.start_step + number + 1, random.fork(kSizes))
                                     : network_.graph.input_shape();
                },
            .background_threads = std::clamp(usable_cores() - backend_.threads().size(), 1, 16),
            .runs = network_.recipe.runs};
  }

  /// Returns whether to go on.
  bool take_step(const Batch& batch) {
    const StepRecord record = learner_.step(batch);
    ++state_.step;
    history_.steps.push_back(record);
    note_loss(record);
    Progress progress = {state_.step, last_step_, smoothed_loss_, record.rate, {}};
    const Index length = network_.recipe.schedule.length;
    const bool is_due = state_.step % std::clamp<Index>(length / 10, 100, 5000) == 0 || state_.step == last_step_;
    if (is_due && dataset_.validation.size() > 0) progress.validation = validate();
    // Saving a large model takes seconds, and should not take much of the run.
    if (state_.step < last_step_ &&
        (is_due || since_save_.seconds() > std::max(kSecondsBetweenSaves, 50 * save_seconds_)))
      save();
    return !options_.on_progress || options_.on_progress(progress);
  }

  void note_loss(const StepRecord& record) {
    if (std::isfinite(record.loss)) {
      state_.skipped_in_a_row = 0;
      smoothed_loss_ = std::isnan(smoothed_loss_) ? record.loss : 0.9 * smoothed_loss_ + 0.1 * record.loss;
      return;
    }
    ++state_.skipped_in_a_row;
    tell(options_.on_message, "step {} is skipped: its loss or gradient is not finite", state_.step);
    if (state_.skipped_in_a_row < std::min(kMostSkippedInARow, last_step_ - state_.start_step)) return;
    fail(
        "training diverged: the loss has not been finite since step {}. The usual cause is too high a rate: lower "
        "learning_rate={} in {}, or lengthen burn_in={}. The files saved earlier are sound",
        state_.step - state_.skipped_in_a_row + 1, network_.recipe.schedule.rate, network_.source,
        network_.recipe.schedule.burn_in);
  }

  SampleSource validation_source() const { return {dataset_, dataset_.validation, network_, *project_.cache}; }

  Evaluation validate() {
    const std::vector<float> parameters = learner_.parameters();
    assessment_ = assess(backend_, parameters, validation_source());
    const Evaluation& summary = assessment_->summary;
    if (history_.validations.empty() || history_.validations.back().step != state_.step) {
      history_.validations.push_back({state_.step, summary.scores, summary.loss});
    }
    if (merit(summary) >= state_.best_merit) {
      state_.best_merit = merit(summary);
      save_weights(kBest, parameters);
    }
    return summary;
  }

  void finish() {
    if (!assessment_ && dataset_.validation.size() > 0) validate();
    const std::vector<float> parameters = learner_.parameters();
    save_weights(kFinal, parameters);
    if (dataset_.validation.size() == 0) save_weights(kBest, parameters);
    if (const std::vector<float> average = learner_.averaged_parameters(); !average.empty())
      save_weights(kAverage, average);
    save();
    folder_.remove(kLast);
  }

  void save_weights(const char* name, std::span<const float> parameters) const {
    write_weights(folder_ / name, network_, parameters, state_.step * network_.recipe.batch());
  }

  void save() {
    const Stopwatch saving;
    write_checkpoint(folder_ / kCheckpoint, {state_, history_, learner_.slots()});
    folder_.write_metrics(state_, history_, network_.is_detector());
    const RunView view = {state_, history_, last_step_, validation_source(), assessment_ ? &*assessment_ : nullptr};
    write_file(folder_ / kReport, render_report(view));
    if (assessment_ && !dataset_.validation.examples.empty())
      save_image(folder_ / kPredictions, render_predictions(view));
    save_seconds_ = saving.seconds();
    since_save_ = {};
  }

  Backend& backend_;
  const TrainOptions& options_;
  const Project& project_;
  const Network& network_;
  const Dataset& dataset_;
  const RunFolder& folder_;
  RunState state_;
  History history_;
  Index last_step_;
  Learner learner_;
  std::optional<Assessment> assessment_;
  double smoothed_loss_ = NAN;
  Stopwatch since_save_;
  double save_seconds_ = 0;
};

TrainResult start_run(Backend& backend, const TrainOptions& options) {
  // Without a checkpoint there is nothing to resume, but there may be the first files of a run that was cut short.
  const bool overwrite = options.overwrite || (options.resume && !is_file(options.out / kBest) &&
                                               !is_file(options.out / kFinal) && !is_file(options.out / kLast));
  const std::array inputs = {options.cfg, options.weights, options.names};
  require_room_for_run(options.out, overwrite, inputs);
  Project project = open_project(options, backend.threads());
  Checkpoint checkpoint = first_checkpoint(backend, options, project);
  find_last_step(options, *project.network, checkpoint.state);

  const RunFolder folder(options.out);
  require_room_for_run(options.out, overwrite, inputs);
  folder.remove_earlier_run();
  write_file(folder / kCfg, project.cfg->text);
  for (const std::filesystem::path& file : project.network->attachments) {
    const std::filesystem::path copy = options.out / file.filename();
    if (!is_file(copy)) write_file(copy, read_file(file));
  }
  if (!project.dataset->names.empty()) write_file(folder / kNames, join(project.dataset->names, "\n") + "\n");
  folder.write_data_fingerprint(project.data_fingerprint);
  write_checkpoint(folder / kCheckpoint, checkpoint);
  Run run(backend, options, project, folder, std::move(checkpoint));
  return std::move(run).run();
}

TrainResult resume_run(Backend& backend, TrainOptions options) {
  const RunFolder folder(options.out);
  const CfgFile own = read_cfg(folder / kCfg);
  if (!options.cfg.empty()) {
    CfgFile given = read_cfg(options.cfg);
    if (options.size) given = with_size(given, options.size->width, options.size->height);
    if (given.text != own.text)
      fail("{}: differs from {}, which the run goes on with; edit that one, and resume without a cfg", options.cfg,
           own.path);
  }
  options.cfg = own.path;
  options.weights.clear();
  options.template_name.clear();
  options.size.reset();
  if (options.names.empty() && is_file(folder / kNames)) options.names = folder / kNames;

  Checkpoint checkpoint = read_checkpoint(folder / kCheckpoint);
  options.shuffle = checkpoint.state.shuffle != 0;
  const Project project = open_project(options, backend.threads());
  const Network& network = *project.network;
  require_parameters(folder / kCheckpoint, checkpoint, network.graph.parameter_count());
  if (read_data_fingerprint(options.out) != project.data_fingerprint) {
    tell(options.on_message,
         "{}: is not the data that this run started with, so a held-out part may have been trained on", options.data);
  }
  const int fitting =
      choose_pass_size(backend, *project.cfg, network, checkpoint.state.augment != 0, available_memory());
  if (fitting < checkpoint.state.pass_size || network.recipe.batch() % checkpoint.state.pass_size != 0 ||
      checkpoint.state.pass_size % network.recipe.runs.length != 0) {
    tell(options.on_message, "a pass now takes {} samples in place of {}", fitting, checkpoint.state.pass_size);
    checkpoint.state.pass_size = fitting;
  }
  tell(options.on_message, "resuming after step {}", checkpoint.state.step);
  Run run(backend, options, project, folder, std::move(checkpoint));
  return std::move(run).run();
}

}  // namespace

TrainResult run_training(Backend& backend, TrainOptions options) {
  if (options.out.empty()) fail("no folder was given for the run");
  if (options.resume && is_file(options.out / kCheckpoint)) return resume_run(backend, std::move(options));
  if (options.resume)
    tell(options.on_message, "{}: holds no checkpoint, so the run starts from the beginning", options.out);
  return start_run(backend, options);
}

}  // namespace darkling

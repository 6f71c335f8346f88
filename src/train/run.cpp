#include "train/run.hpp"

#include <cmath>

#include "base/stopwatch.hpp"
#include "darkling/output.hpp"
#include "distributed/agreement.hpp"
#include "formats/darknet/weights.hpp"
#include "platform/machine.hpp"
#include "train/learner.hpp"
#include "train/report/report.hpp"
#include "train/schedule.hpp"

namespace darkling {
namespace {

using namespace run_file;

constexpr Index kMostSkippedInARow = 5;
constexpr double kSecondsBetweenSaves = 30;

std::string name_of_run(const std::filesystem::path& folder) {
  return path_text((std::filesystem::absolute(folder) / "x").lexically_normal().parent_path().filename());
}

class Run {
 public:
  Run(const RunSetting& setting, Checkpoint checkpoint)
      : backend_(setting.backend),
        communicator_(setting.communicator),
        options_(setting.options),
        network_(setting.network),
        dataset_(setting.data.dataset),
        cache_(*setting.data.cache),
        folder_(setting.folder),
        state_(checkpoint.state),
        history_(std::move(checkpoint.history)),
        last_step_(setting.last_step),
        learner_(backend_, communicator_, network_, state_, checkpoint),
        old_model_(std::move(checkpoint.old_model)),
        validation_interval_(validation_interval(network_.recipe.schedule.length, validation_source())) {}

  TrainResult run() && {
    const bool has_steps_left = state_.step < last_step_;
    if (!has_steps_left)
      log_info(options_.on_message, "the run has finished already; more --steps or --epochs would lengthen it");
    log_info(
        has_steps_left ? options_.on_message : MessageHandler(),
        "training on {} samples, validating on {}; steps {} to {} of {} samples each, which makes {:.3g} epochs, on "
        "{} with {} threads, in {}",
        dataset_.training.size(), dataset_.validation.size(), state_.step + 1, last_step_, network_.recipe.batch(),
        static_cast<double>((last_step_ - state_.start_step) * network_.recipe.batch()) /
            static_cast<double>(epoch_size(dataset_.training, network_)),
        backend_.name(), backend_.threads().size(),
        precision_name(backend_.resolve(static_cast<Precision>(state_.precision))));
    if (communicator_.size() > 1) describe_sharing();
    if (dataset_.validation.size() > 0) recall_best();
    const auto sampler = make_sampler({dataset_, dataset_.training, network_, cache_}, state_.augment != 0);
    Loader loader(*sampler, backend_.threads(),
                  loader_settings(backend_, communicator_, network_, dataset_, state_, learner_.share()));
    const Stopwatch running;
    TrainResult result = {.backbone = network_.recipe.backbone, .missed_backbone = network_.recipe.missed_backbone};
    for (bool going = true; going && state_.step < last_step_;) {
      const Stopwatch stepping;
      const Batch& batch = loader.get(state_.step - state_.start_step);
      result.loading_seconds += stepping.seconds();
      const StepRecord record = learner_.step(batch);
      state_.loss_scale = learner_.loss_scale();
      result.stepping_seconds += stepping.seconds();
      going = follow_up(record);
    }
    result.step = state_.step;
    result.finished = state_.step >= last_step_;
    if (result.finished) {
      finish();
      if (best_) result.validation = best_->summary;
    } else {
      save_weights(kLast, learner_.model_parameters());
      save();
    }
    result.seconds = running.seconds();
    return result;
  }

 private:
  void describe_sharing() const {
    const WorkShare& share = learner_.share();
    if (!share.splits)
      return log_info(options_.on_message, "{} ranks share the {} micro-batches of each step", communicator_.size(),
                      share.micro_batch_count);
    log_info(options_.on_message,
             "{} ranks are more than the {} micro-batches of a step, so the micro-batches are split. Each batch norm "
             "then waits for all ranks; subdivisions={} or more would avoid that",
             communicator_.size(), share.micro_batch_count, communicator_.size());
    const int most = network_.recipe.batch() / network_.recipe.runs().length;
    if (communicator_.size() > most)
      log_info(options_.on_message, "the batch has work for only {} ranks; raise batch= to use the others", most);
  }

  /// Does what is due after a step, and returns whether to go on.
  bool follow_up(const StepRecord& record) {
    ++state_.step;
    history_.steps.push_back(record);
    backend_.fallbacks().tell_new(options_.on_message);
    note_loss(record);
    Progress progress = {state_.step,
                         last_step_,
                         smoothed_loss_,
                         record.loss,
                         record.rate,
                         {},
                         [this](const std::filesystem::path& path) {
                           write_weights(path, network_, learner_.model_parameters(), seen());
                         }};
    const bool is_due = state_.step % validation_interval_ == 0 || state_.step == last_step_;
    if (is_due && dataset_.validation.size() > 0) progress.validation = validate();
    if (progress.validation && options_.early_stop && state_.stalled >= *options_.early_stop &&
        state_.step < last_step_) {
      log_info(options_.on_message, "stopping early: the last {} validations have brought no better weights",
               state_.stalled);
      last_step_ = state_.step;
    }
    // Saving a large model takes seconds, and should not take much of the run.
    if (state_.step < last_step_ &&
        (is_due || since_save_.seconds() > std::max(kSecondsBetweenSaves, 50 * save_seconds_)))
      save();
    std::array<double, 1> votes_to_stop = {!options_.on_progress || options_.on_progress(progress) ? 0.0 : 1.0};
    communicator_.sum(votes_to_stop);
    return votes_to_stop[0] == 0;
  }

  void note_loss(const StepRecord& record) {
    if (std::isfinite(record.loss)) {
      state_.skipped_in_a_row = 0;
      smoothed_loss_ = std::isnan(smoothed_loss_) ? record.loss : 0.9 * smoothed_loss_ + 0.1 * record.loss;
      return;
    }
    ++state_.skipped_in_a_row;
    log_warning(options_.on_message, "step {} is skipped: its loss or gradient is not finite{}", state_.step,
                state_.precision == static_cast<Index>(Precision::fp16)
                    ? ", which may be due to the range of fp16; bf16 has that of fp32"
                    : "");
    if (state_.skipped_in_a_row < std::min(kMostSkippedInARow, last_step_ - state_.start_step)) return;
    fail(
        "training diverged: the loss has not been finite since step {}. The usual cause is too high a rate: lower "
        "learning_rate={} in {}, or lengthen burn_in={}. What this run has saved is sound",
        state_.step - state_.skipped_in_a_row + 1, network_.recipe.schedule.rate, network_.source,
        network_.recipe.schedule.burn_in);
  }

  SampleSource validation_source() const { return {dataset_, dataset_.validation, network_, cache_}; }

  Scorecard score(std::span<const float> parameters) const {
    return evaluate_split(backend_, communicator_, parameters, validation_source());
  }

  void adopt_as_best(Scorecard card, Index step) {
    best_ = std::move(card);
    best_step_ = step;
    best_->summary.weights = options_.out / kBest;
    if (!best_->summary.is_threshold_fitted) return;
    best_->summary.at_threshold = best_->summary.recommended;
    if (folder_ != nullptr)
      write_patiently([&] { folder_->store_threshold(static_cast<float>(best_->summary.recommended->threshold)); });
  }

  /// Scores the best weights of a resumed run again, since the validation set may have changed.
  void recall_best() {
    std::vector<float> parameters;
    Index step = 0;
    if (folder_ != nullptr && is_file(*folder_ / kBest)) {
      parameters = read_weights(*folder_ / kBest, network_);
      step = static_cast<Index>(read_samples_seen(*folder_ / kBest, network_)) / network_.recipe.batch();
    }
    communicator_.broadcast_array(parameters);
    broadcast_value(communicator_, step);
    if (parameters.empty()) return;
    adopt_as_best(score(parameters), step);
    // After a kill they may be ahead of the checkpoint, and will then be found again.
    if (step <= state_.step) state_.best_fitness = best_->fitness;
  }

  Evaluation validate() {
    const std::vector<float> parameters = learner_.model_parameters();
    Scorecard card = score(parameters);
    Evaluation summary = card.summary;
    if (history_.validations.empty() || history_.validations.back().step != state_.step) {
      ValidationRecord& record = history_.validations.emplace_back(ValidationRecord{state_.step, {}});
      for (const Metric& metric : summary.metrics) record.metrics[metric.key] = metric.value;
      if (summary.loss) record.metrics[kValidationLoss] = *summary.loss;
      state_.stalled = card.fitness > state_.best_fitness ? 0 : state_.stalled + 1;
    }
    if (card.fitness >= state_.best_fitness) {
      state_.best_fitness = card.fitness;
      save_weights(kBest, parameters);
      adopt_as_best(std::move(card), state_.step);
    }
    return summary;
  }

  void finish() {
    if (!best_ && dataset_.validation.size() > 0) validate();
    const std::vector<float> parameters = learner_.model_parameters();
    save_weights(kFinal, parameters);
    if (dataset_.validation.size() == 0) save_weights(kBest, parameters);
    if (const std::vector<float> average = learner_.averaged_parameters();
        !average.empty() && network_.recipe.average_span == 0)
      save_weights(kAverage, average);
    save();
    if (folder_ != nullptr) folder_->remove(kLast);
  }

  Index seen() const { return state_.step * network_.recipe.batch(); }

  /// For what the run cannot do without. Each try takes some seconds.
  void write_patiently(const auto& write) const {
    constexpr int kTries = 60;
    for (int tries = 1;; ++tries) {
      try {
        return write();
      } catch (const FileInUse& error) {
        if (tries == kTries) fail("{}; close it there, and go on with --resume", error.what());
        if (tries == 1) log_warning(options_.on_message, "{}; waiting for it to be closed", error.what());
      }
    }
  }

  /// For what is only looked at, as the run goes on.
  void write_unless_open(const auto& write) const {
    try {
      write();
    } catch (const FileInUse& error) {
      log_warning(options_.on_message, "{}; it stays out of date until a later step or --resume finds it closed",
                  error.what());
    }
  }

  void save_weights(const char* name, std::span<const float> parameters) const {
    if (folder_ != nullptr) write_patiently([&] { write_weights(*folder_ / name, network_, parameters, seen()); });
  }

  void save() {
    if (folder_ == nullptr) return;
    const Stopwatch saving;
    write_patiently([&] {
      write_checkpoint(*folder_ / kCheckpoint, {state_, history_, learner_.arrays(), old_model_});
    });
    write_unless_open([&] { folder_->write_metrics(state_, history_, validation_source().label_kind().facts()); });
    const RunView view = {name_of_run(options_.out), state_,    history_, last_step_, validation_source(),
                          best_ ? &*best_ : nullptr, best_step_};
    write_unless_open([&] { write_file(*folder_ / kReport, render_report(view)); });
    if (best_ && !dataset_.validation.examples.empty())
      write_unless_open(
          [&] { OutputFile(*folder_ / kPredictions, {.overwrite = true}).write_drawing(render_predictions(view)); });
    save_seconds_ = saving.seconds();
    since_save_ = {};
  }

  Backend& backend_;
  Communicator& communicator_;
  const TrainOptions& options_;

  const Network& network_;
  const Dataset& dataset_;
  PictureCache& cache_;
  const RunFolder* folder_;
  RunState state_;
  History history_;
  Index last_step_;
  Learner learner_;
  OldModel old_model_;
  Index validation_interval_;
  std::optional<Scorecard> best_;  // Of best.weights.
  Index best_step_ = 0;
  double smoothed_loss_ = NAN;
  Stopwatch since_save_;
  double save_seconds_ = 0;
};

}  // namespace

Index validation_interval(Index length, const SampleSource& validation) {
  const Index usual = std::clamp<Index>(length / 10, 100, 5000);
  const Network& network = validation.network;
  if (network.preprocessing.tiling.scale == 0) return usual;
  // Scoring a tile costs about as much as training on a window, and should not take much of the run.
  constexpr Index kTrainingForScoring = 20;
  return std::max(usual, kTrainingForScoring * epoch_size(validation.split, network) / network.recipe.batch());
}

LoaderSettings loader_settings(Backend& backend, Communicator& communicator, const Network& network,
                               const Dataset& dataset, const RunState& state, const WorkShare& share) {
  const Random random(state.seed);
  const Precision precision = backend.resolve(static_cast<Precision>(state.precision));
  const bool multi_scale = state.augment != 0 && dataset.form == DataForm::pictures;
  return {.examples = dataset.training.size(),
          .batch = network.recipe.batch(),
          .shuffle = state.shuffle != 0,
          .random = random.fork(kSamples),
          .shape_of =
              [=, &network](Index number) {
                return multi_scale ? input_shape_at(network, state.start_step + number + 1, random.fork(kSizes))
                                   : network.graph.input_shape();
              },
          .background_threads = std::clamp(usable_cores() / communicator.neighbours().count_on_cores -
                                               (backend.is_asynchronous() ? 1 : backend.threads().size()),
                                           1, 16),
          .runs = network.recipe.runs(),
          .share = share.samples(),
          .progress_of = [&network, first = state.start_step + 1](
                             Index number) { return network.recipe.schedule.progress(first + number); },
          .wants_bytes = backend.is_asynchronous() && dataset.form == DataForm::pictures &&
                         network.preprocessing.keeps_values() &&
                         (precision == Precision::fp16 || precision == Precision::bf16),
          .memory = backend.input_memory()};
}

TrainResult run_from(const RunSetting& setting, Checkpoint checkpoint) {
  // The learner has its own copy of the optimiser state, so the checkpoint's go before the run starts.
  Run run(setting, std::move(checkpoint));
  return std::move(run).run();
}

}  // namespace darkling

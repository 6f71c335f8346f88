#include "label/assistant.hpp"

#include "base/stopwatch.hpp"
#include "data/importers/lists.hpp"
#include "data/run_data.hpp"
#include "model/run_files.hpp"
#include "platform/machine.hpp"
#include "platform/whole_files.hpp"
#include "tasks/registry.hpp"

namespace darkling::label {
namespace {

using Guard = std::lock_guard<std::mutex>;

/// A round's steps grow with the pictures, within bounds. The first drafts should come soon.
constexpr Index kStepsForPicture = 4;
constexpr Range kStepsOfRound = {100, 300};
/// Rounds go on without new pictures until the model has had this many steps for each, or in all.
constexpr Index kEnoughStepsForPicture = 30;
constexpr Index kEnoughSteps = 4000;

fs::path new_run_folder(const fs::path& set) {
  const std::string name = path_text(set.filename());
  fs::path folder = fs::path("runs") / name;
  for (int number = 2; fs::exists(folder); ++number) folder.replace_filename(fmt::format("{}-{}", name, number));
  return folder;
}

}  // namespace

Assistant::Assistant(Store& store, LabellingOptions options, std::optional<Model> first_model)
    : store_(store),
      options_(std::move(options)),
      own_folder_(store.folder() / Store::kOwnFolder),
      first_model_(std::move(first_model)),
      history_(LearningHistory::read(own_folder_)) {
  history_.restart_unless_for(task_name(store.settings().task));
  if (first_model_) {
    first_provenance_ = read_provenance(options_.model.value().weights.parent_path());
    adopt({*first_model_});
  }
  if (!history_.rounds.empty() && !Findings().attempt([&] { adopt(load_round(history_.rounds.back())); }))
    history_.rounds.clear();
  thread_ = std::jthread([this](const std::stop_token& stop) { work(stop); });
}

Assistant::Status Assistant::status() const {
  const Guard lock(mutex_);
  Status status = status_;
  status.rounds = history_.rounds;
  status.held_out = std::ssize(history_.held_out);
  status.is_in_full_run = status.is_in_full_run || wants_full_run_;
  return status;
}

std::shared_ptr<const Drafter> Assistant::drafter() const {
  const Guard lock(mutex_);
  return drafter_;
}

Vocabulary Assistant::vocabulary() const {
  Vocabulary vocabulary = {store_.settings().task, store_.classes(), {}};
  const Guard lock(mutex_);
  vocabulary.former_names = history_.former_names;
  std::erase_if(vocabulary.former_names, [&](const auto& one) { return one.second >= std::ssize(vocabulary.classes); });
  return vocabulary;
}

void Assistant::remember_name(const std::string& name, int class_id) {
  const Guard lock(mutex_);
  history_.former_names[name] = class_id;
  history_.write(own_folder_);
}

void Assistant::start_full_run() {
  const Guard lock(mutex_);
  wants_full_run_ = !status_.is_in_full_run;
  woken_.notify_all();
}

void Assistant::adopt(Drafter drafter) {
  const Guard lock(mutex_);
  drafter_ = std::make_shared<Drafter>(std::move(drafter));
  ++status_.generation;
}

void Assistant::keep(LearningHistory history) {
  const Guard lock(mutex_);
  history.former_names = history_.former_names;
  history_ = std::move(history);
  history_.write(own_folder_);
}

fs::path Assistant::folder_of(int round) const { return own_folder_ / "rounds" / std::to_string(round); }

Drafter Assistant::load_round(const Round& round) const {
  // One thread of its own, so that a draft never waits for the training.
  return {Model(ModelFiles::in_folder(folder_of(round.number)), {.device = Device("cpu", 1)}), round.threshold};
}

void Assistant::work(const std::stop_token& stop) {
  constexpr std::chrono::milliseconds kPollInterval(250);
  work_in_background();
  Index changes_seen = -1;
  Stopwatch idle;
  while (!stop.stop_requested()) {
    std::unique_lock lock(mutex_);
    const bool runs_in_full = woken_.wait_for(lock, stop, kPollInterval, [&] { return wants_full_run_; });
    status_.is_in_full_run = std::exchange(wants_full_run_, false);
    lock.unlock();
    const Index changes = store_.changes();
    if (std::exchange(changes_seen, changes) != changes) idle = {};
    if (stop.stop_requested() || (!runs_in_full && !is_due(changes, idle.seconds()))) continue;
    std::string fault;
    try {
      if (!device_) device_.emplace(options_.device, options_.threads);
      if (!runs_in_full) changes_learnt_ = changes;
      runs_in_full ? run_in_full(stop) : run_round(stop);
    } catch (const std::exception& error) {
      fault = error.what();
    }
    std::error_code ignored;
    fs::remove_all(own_folder_ / "snapshot", ignored);
    lock.lock();
    if (!runs_in_full || !fault.empty()) (runs_in_full ? status_.full_run : status_.fault) = fault;
    status_.progress.reset();
    status_.is_in_full_run = false;
  }
}

bool Assistant::is_due(Index changes, double idle_seconds) const {
  constexpr Index kChangesWorthARound = 3;
  constexpr double kPause = 20;  // After which any change is.
  const Index confirmed = std::ranges::count(store_.states(), State::confirmed);
  if (!options_.learns || confirmed < kLeastPictures) return false;
  const Guard lock(mutex_);
  const Index fresh = changes - std::max<Index>(changes_learnt_, 0);
  if (fresh >= kChangesWorthARound || (fresh > 0 && idle_seconds > kPause)) return true;
  if (!status_.fault.empty()) return false;
  if (history_.rounds.empty()) return true;
  const Round& last = history_.rounds.back();
  return last.steps < std::min(kEnoughStepsForPicture * last.pictures, kEnoughSteps) ||
         (changes_learnt_ < 0 && last.pictures < confirmed);
}

std::optional<TrainResult> Assistant::train_until_stopped(TrainOptions options, const std::stop_token& stop) {
  options.device = device_;
  options.task = store_.settings().task;
  options.skip_faulty = true;
  options.on_download = [&](Index, Index) { return !stop.stop_requested(); };
  options.on_progress = [&](const Progress& now) {
    const Guard lock(mutex_);
    status_.progress = static_cast<double>(now.step) / static_cast<double>(now.last_step);
    return !stop.stop_requested() && !wants_full_run_;
  };
  {
    const Guard lock(mutex_);
    status_.progress = 0;
  }
  const TrainResult result = train(options);
  return result.finished ? std::optional(result) : std::nullopt;
}

TrainOptions Assistant::options_for_round(const LearningHistory& history, const Snapshot& snapshot, int number) {
  constexpr float kRateForObjects = 0.002f;  // Fine-tuning's own is made to spare a model that has finished learning.
  TrainOptions options = {.data = own_folder_ / "snapshot", .out = folder_of(number), .keep_classes = false};
  options.steps = std::clamp(kStepsForPicture * std::ssize(snapshot.training), kStepsOfRound.begin, kStepsOfRound.end);
  options.seed = number;
  options.validate = false;
  options.overwrite = true;
  snapshot.write_training_set(store_, options.data.front(), number);
  if (history.rounds.empty()) {
    options.steps = kStepsOfRound.begin;
    start_from_first_model(options);
    return options;
  }
  options.weights = folder_of(history.rounds.back().number);
  if (!store_.is_of_whole_pictures()) options.learning_rate = kRateForObjects;
  // Fine-tuning goes by the classes' names.
  const Vocabulary now = vocabulary();
  std::vector<std::string> names = read_names(options.weights / run_file::kNames);
  for (std::size_t k = 0; const int id : now.ids_of(names)) {
    if (id >= 0) names[k] = now.classes[id];
    ++k;
  }
  write_file(options.weights / run_file::kNames, join(names, "\n") + '\n');
  return options;
}

// Only one that Darkling has trained for this task is sure to learn as fast as a template.
void Assistant::start_from_first_model(TrainOptions& options) const {
  const bool suits = first_model_ && options_.backbone.empty() &&
                     gives_labels_for(store_.settings().task, first_model_->task()) &&
                     extension_of(options_.model.value().weights) == ".weights" && !first_provenance_.empty();
  if (suits) {
    options.weights = options_.model.value().weights;
  } else {
    options.backbone = options_.backbone;
  }
}

std::optional<double> Assistant::score(Drafter& drafter, const Snapshot& snapshot) const {
  const Vocabulary now = vocabulary();
  std::vector<Outcome> outcomes;
  for (const Sample& one : snapshot.held_out)
    Findings().attempt([&] { outcomes.push_back(drafter.compare(*one.picture, one.labels, now)); });
  drafter.threshold = least_work_threshold(outcomes, now);
  if (std::ranges::all_of(outcomes, [](const Outcome& one) { return one.truths.empty(); })) return std::nullopt;
  return accuracy_of(outcomes, now);
}

void Assistant::run_round(const std::stop_token& stop) {
  std::unique_lock lock(mutex_);
  LearningHistory history = history_;
  lock.unlock();
  history.restart_unless_for(task_name(store_.settings().task));
  const Snapshot snapshot = Snapshot::take(store_, history, first_provenance_);
  const Round before = history.rounds.empty() ? Round() : history.rounds.back();
  const std::optional<TrainResult> result =
      train_until_stopped(options_for_round(history, snapshot, before.number + 1), stop);
  if (!result) return;

  Round round = {before.number + 1, snapshot.confirmed, before.steps + result->step};
  Drafter own = load_round(round);
  round.accuracy = score(own, snapshot);
  round.threshold = own.threshold;
  std::optional<Drafter> first;
  const std::optional<double> first_accuracy =
      first_model_ ? score(first.emplace(Drafter{*first_model_}), snapshot) : std::nullopt;
  adopt(first && first_accuracy >= round.accuracy ? *first : own);
  lock.lock();
  status_.first_accuracy = first_accuracy;
  lock.unlock();

  // The chart compares all rounds on the same pictures, so those before are scored again while these still change.
  history.rounds.push_back(round);
  history.thin_out();
  const std::string digest = snapshot.digest_of_held_out(store_);
  for (Round& earlier : std::span(history.rounds).first(history.scored_on != digest ? history.rounds.size() - 1 : 0)) {
    earlier.accuracy.reset();
    Findings().attempt([&] {
      Drafter drafter = load_round(earlier);
      earlier.accuracy = score(drafter, snapshot);
    });
  }
  history.scored_on = digest;
  keep(history);
  for (const fs::path& folder : list_folder(own_folder_ / "rounds")) {
    const auto is_it = [&](const Round& one) { return folder == folder_of(one.number); };
    if (std::ranges::none_of(history.rounds, is_it)) fs::remove_all(folder);
  }
  for (const char* name : {run_file::kCheckpoint, run_file::kFinal}) fs::remove(folder_of(round.number) / name);
}

void Assistant::run_in_full(const std::stop_token& stop) {
  TrainOptions options = {.data = store_.folder(),
                          .out = options_.out.empty() ? new_run_folder(store_.folder()) : options_.out};
  options.backbone = options_.backbone;
  const auto say = [&](std::string text) {
    const Guard lock(mutex_);
    status_.full_run = std::move(text);
  };
  say(fmt::format("Training into {}", fs::absolute(options.out)));
  if (const std::optional<TrainResult> result = train_until_stopped(options, stop))
    say(fmt::format("The model is in {}{}", fs::absolute(options.out),
                    result->validation ? ": " + result->validation->headline : ""));
}

}  // namespace darkling::label

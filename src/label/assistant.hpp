// The model that learns alongside: short rounds of training on the confirmed pictures, each of which drafts the next.
#pragma once

#include <condition_variable>
#include <thread>

#include "darkling/train.hpp"
#include "label/drafter.hpp"
#include "label/snapshot.hpp"

namespace darkling::label {

/// It trains on a thread of its own, which gives way to all other work. Threads may share it.
class Assistant {
 public:
  static constexpr Index kLeastPictures = 10;

  struct Status {
    int generation = 0;  // Changes with the drafter. 0 if there is none.
    std::vector<Round> rounds = {};
    Index held_out = 0;
    std::optional<double> first_accuracy = {};  // Of the model that was given.
    std::optional<double> progress = {};        // Of the training in hand, from 0 to 1.
    bool is_in_full_run = false;
    std::string full_run = {};  // What there is to say of it.
    std::string fault = {};
  };

  Assistant(Store& store, LabellingOptions options, std::optional<Model> first_model);

  Status status() const;
  /// Null until there is one.
  std::shared_ptr<const Drafter> drafter() const;
  Vocabulary vocabulary() const;
  /// So that models go on knowing a class that is renamed.
  void remember_name(const std::string& name, int class_id);
  void start_full_run();

 private:
  void work(const std::stop_token& stop);
  bool is_due(Index changes, double idle_seconds) const;
  void run_round(const std::stop_token& stop);
  TrainOptions options_for_round(const LearningHistory& history, const Snapshot& snapshot, int number);
  void start_from_first_model(TrainOptions& options) const;
  void run_in_full(const std::stop_token& stop);
  /// Nothing if it was stopped.
  std::optional<TrainResult> train_until_stopped(TrainOptions options, const std::stop_token& stop);

  fs::path folder_of(int round) const;
  Drafter load_round(const Round& round) const;
  /// Also sets the drafter's threshold.
  std::optional<double> score(Drafter& drafter, const Snapshot& snapshot) const;
  void adopt(Drafter drafter);
  void keep(LearningHistory history);

  Store& store_;
  const LabellingOptions options_;
  const fs::path own_folder_;
  const std::optional<Model> first_model_;
  Provenance first_provenance_;

  // Of the thread alone.
  std::optional<Device> device_;
  Index changes_learnt_ = -1;

  mutable std::mutex mutex_;
  std::condition_variable_any woken_;
  LearningHistory history_;
  Status status_;
  std::shared_ptr<const Drafter> drafter_;
  bool wants_full_run_ = false;
  std::jthread thread_;
};

}  // namespace darkling::label

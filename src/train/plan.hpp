// Works out what a run will train, and how.
#pragma once

#include "data/dataset.hpp"
#include "train/starting_point.hpp"

namespace darkling {

struct RunPlan {
  Network network;                      // With its class names, and its whole recipe and schedule.
  const Backbone* backbone = nullptr;   // That its first layers start from.
  const Backbone* stand_in = nullptr;   // For that, if it was only the default and cannot be fetched.
  std::vector<std::string> notes = {};  // What was chosen, and why.
  std::vector<int> kept_classes = {};   // That the data has no labels of, and the old model stands in for.
};

/// Throws if the options contradict each other, whatever the files hold.
void require_sound(const TrainOptions& options);

/// Faults in labels may only be echoes of a cfg that does not fit the data. If so, that is put before them.
void note_misfit(const StartingPoint& start, const Dataset& dataset, Findings& findings);

/// A pure function: it reads no file and tells no one. Throws if the model cannot be trained on this data.
RunPlan plan_run(const TrainOptions& options, const StartingPoint& start, const Dataset& dataset);
/// The same, but it fetches a default backbone that has a stand-in, and plans with that one if it cannot.
RunPlan plan_with_what_can_be_had(const TrainOptions& options, StartingPoint& start, const Dataset& dataset);
/// The large template, with its backbone fetched. Nothing if the options choose a model, or that backbone cannot be
/// had.
std::optional<RunPlan> plan_for_card(const TrainOptions& options, StartingPoint& start, const Dataset& dataset);

}  // namespace darkling

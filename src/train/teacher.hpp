// Learning without forgetting (Li and Hoiem, 2016): the old model teaches the classes that the data has no labels of.
#pragma once

#include "tasks/head.hpp"
#include "train/checkpoint.hpp"

namespace darkling {

class Teacher {
 public:
  Teacher(Backend& backend, OldModel model) : backend_(backend), model_(std::move(model)) {}

  /// Runs the old model on a micro-batch. Returns its labels together with the objects that the old model finds of the
  /// kept classes, valid until the next call.
  std::span<const Truth> complete(const Network& network, std::span<const float> inputs, std::span<const Truth> truths);
  /// Adds a loss that holds the outputs to the old model's, on the same micro-batch, except within the labelled
  /// objects.
  double distil(const LossProblem& problem) const;

 private:
  double distil(const LossProblem& problem, Index row, std::size_t tensor) const;

  Backend& backend_;
  OldModel model_;
  std::unique_ptr<InferenceProgram> program_;
  std::vector<ValueId> outputs_;
  Shape input_ = {};
  std::span<const Truth> given_;
  std::vector<Truth> completed_;
};

}  // namespace darkling

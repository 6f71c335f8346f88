// `eval`: from a data set on disk to its figures.
#pragma once

#include "darkling/evaluation.hpp"
#include "data/dataset.hpp"
#include "model/network.hpp"
#include "runtime/backend.hpp"
#include "tasks/outcome.hpp"

namespace darkling {

/// For opening data for a model.
DataHints hints_for(const Network& network);
/// Gives the validation set the model's classes, and throws if the data does not fit it.
void match_to_model(Dataset& dataset, const Network& network);

struct ScoredModel {
  Backend& backend;
  const Network& network;
  std::span<const float> parameters;
  std::filesystem::path weights;  // The file that they are from.
};

struct ScoredSet {
  Dataset dataset;
  Scorecard scorecard;  // Of its validation set.
};

/// Opens a data set, picks the part to score on, and scores a model.
ScoredSet score_set(const ScoredModel& model, const DataPaths& data, const EvaluateOptions& options);
/// The same, and writes the results if that is asked for.
Evaluation evaluate_on(const ScoredModel& model, const DataPaths& data, const EvaluateOptions& options);
/// Scores each on the samples that would be picked for all of them.
std::vector<Evaluation> compare_on(std::span<const ScoredModel> models, const DataPaths& data,
                                   const EvaluateOptions& options);

}  // namespace darkling

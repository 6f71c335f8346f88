#include "eval/evaluate.hpp"

#include "darkling/output.hpp"
#include "data/fit.hpp"
#include "data/importers/coco.hpp"
#include "data/importers/lists.hpp"
#include "eval/coco_results.hpp"
#include "eval/evaluator.hpp"
#include "eval/scored_set.hpp"
#include "platform/files.hpp"
#include "platform/machine.hpp"

namespace darkling {
namespace {

void rename_classes(Dataset& dataset, const std::vector<std::string>& names) {
  std::map<std::string, Index> ids;
  for (std::size_t k = 0; k < std::min(names.size(), dataset.names.size()); ++k) {
    if (const auto id = dataset.category_ids.find(dataset.names[k]); id != dataset.category_ids.end())
      ids[names[k]] = id->second;
  }
  dataset.category_ids = std::move(ids);
  dataset.names = names;
}

void require_sound_options(const Network& network, const EvaluateOptions& options) {
  if (!options.coco.empty() || !options.results.empty())
    detection_head_of(network);  // Only detectors have COCO's files.
  if (!options.results.empty() && extension_of(options.results) != ".json")
    fail("{}: the name of the results should end in .json", options.results);
  if (const float threshold = options.threshold.value_or(0); !(threshold >= 0 && threshold <= 1))
    fail("the threshold is {}, but runs from 0 to 1", threshold);
}

}  // namespace

DataHints hints_for(const Network& network) {
  const LabelFacts& facts = label_kind_of(network).facts();
  const std::vector<std::string>& names = network.class_names;
  return {.labels = facts.level,
          .classes = network.classes(),
          .known_names = names != numbered_names(network.classes()) && network.class_map.empty()
                             ? names
                             : std::vector<std::string>(),
          .wants_keypoints = facts.has_keypoints,
          .is_read_in_order = network.is_recurrent()};
}

void match_to_model(Dataset& dataset, const Network& network) {
  require_fit(dataset, network);
  dataset.renumber_classes(network.class_map);
  if (dataset.names_origin.empty() || network.class_names != numbered_names(network.classes()))
    rename_classes(dataset, network.class_names);
}

namespace {

Dataset open_for(const ScoredModel& model, const DataPaths& data, const EvaluateOptions& options, PictureCache& cache) {
  const auto& [backend, network, parameters, weights] = model;
  require_sound_options(network, options);
  DataHints hints = hints_for(network);
  hints.needs_labels = options.coco.empty();
  hints.is_for_scoring = true;
  Findings findings;
  Dataset dataset = open_scored_set({network, weights.parent_path(), data, hints, options.split, options.on_message},
                                    cache, backend.threads(), findings);
  if (options.coco.empty()) {
    match_to_model(dataset, network);
  } else {
    label_from_coco(dataset, options.coco, hints, findings);
    require_fit(dataset, network);
  }
  findings.raise(options.on_message);
  return dataset;
}

Scorecard score_opened(const ScoredModel& model, const Dataset& dataset, PictureCache& cache,
                       std::optional<float> threshold) {
  Communicator alone;
  Scorecard scorecard = evaluate_split(model.backend, alone, model.parameters,
                                       {dataset, dataset.validation, model.network, cache}, threshold);
  scorecard.summary.weights = model.weights;
  return scorecard;
}

/// Leaves each validation set with the samples that all have. Returns the most that one has lost.
Index keep_common_samples(std::span<Dataset> datasets) {
  const auto name_at = [](const Split& split, Index i) {
    return split.rows.empty() ? split.examples[i].name() : std::to_string(split.rows[i]);
  };
  std::map<std::string, std::set<const Dataset*>> holders;
  for (const Dataset& dataset : datasets) {
    for (Index i = 0; i < dataset.validation.size(); ++i) holders[name_at(dataset.validation, i)].insert(&dataset);
  }
  Index most_lost = 0;
  for (Dataset& dataset : datasets) {
    const Split all = dataset.validation;
    const auto is_missing = [&](Index i) { return holders[name_at(all, i)].size() < datasets.size(); };
    most_lost = std::max(most_lost, dataset.validation.extract(is_missing).size());
  }
  return most_lost;
}

}  // namespace

ScoredSet score_set(const ScoredModel& model, const DataPaths& data, const EvaluateOptions& options) {
  PictureCache cache(model.network.graph.input_shape().channels, available_memory() / 4);
  Dataset dataset = open_for(model, data, options, cache);
  Scorecard scorecard = score_opened(model, dataset, cache, options.threshold);
  return {std::move(dataset), std::move(scorecard)};
}

std::vector<Evaluation> compare_on(std::span<const ScoredModel> models, const DataPaths& data,
                                   const EvaluateOptions& options) {
  if (models.empty()) fail("there is no model to compare");
  if (!options.results.empty()) fail("{}: can hold the results of only one model", options.results);
  std::vector<Dataset> datasets;
  EvaluateOptions own = options;
  for (const ScoredModel& model : models) {
    const Network& first = models.front().network;
    if (&label_kind_of(model.network) != &label_kind_of(first))
      fail("{} is a model for {} and {} for {}, so their figures cannot be compared", first.source,
           task_name(label_kind_of(first).facts().task), model.network.source,
           task_name(label_kind_of(model.network).facts().task));
    PictureCache uncached(model.network.graph.input_shape().channels, 0);
    datasets.push_back(open_for(model, data, own, uncached));
    own.on_message = {};  // What there is to say of the data has been said.
  }
  const Index lost = keep_common_samples(datasets);
  if (datasets.front().validation.size() == 0)
    fail("{}: has no samples on which all these models can be scored; give data that none was trained on", data.name());
  if (lost > 0)
    log_info(options.on_message, "{}: comparing on the {} samples on which every model can be scored", data.name(),
             datasets.front().validation.size());
  std::vector<Evaluation> evaluations;
  for (std::size_t i = 0; i < models.size(); ++i) {
    PictureCache uncached(models[i].network.graph.input_shape().channels, 0);
    evaluations.push_back(score_opened(models[i], datasets[i], uncached, options.threshold).summary);
  }
  return evaluations;
}

Evaluation evaluate_on(const ScoredModel& model, const DataPaths& data, const EvaluateOptions& options) {
  std::optional<OutputFile> results;
  if (!options.results.empty())
    results.emplace(options.results, policy_beside(data, {options.coco}, options.overwrite));
  const auto [dataset, scorecard] = score_set(model, data, options);
  if (results) results->write(format_coco_results(dataset, scorecard.outcomes));
  return scorecard.summary;
}

}  // namespace darkling

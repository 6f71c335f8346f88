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

ScoredSet score_set(const ScoredModel& model, const DataPaths& data, const EvaluateOptions& options) {
  const auto& [backend, network, parameters, weights] = model;
  require_sound_options(network, options);
  DataHints hints = hints_for(network);
  hints.needs_labels = options.coco.empty();
  hints.is_for_scoring = true;
  PictureCache cache(network.graph.input_shape().channels, available_memory() / 4);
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

  Communicator alone;
  Scorecard scorecard =
      evaluate_split(backend, alone, parameters, {dataset, dataset.validation, network, cache}, options.threshold);
  scorecard.summary.weights = weights;
  return {std::move(dataset), std::move(scorecard)};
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

#include "eval/evaluate.hpp"

#include "darkling/output.hpp"
#include "data/fingerprint.hpp"
#include "data/fit.hpp"
#include "data/importers/coco.hpp"
#include "data/importers/lists.hpp"
#include "eval/coco_results.hpp"
#include "eval/evaluator.hpp"
#include "platform/files.hpp"
#include "platform/machine.hpp"

namespace darkling {
namespace {

/// Holds out what training did, if this is the data that the model was trained on.
void repeat_hold_out(Dataset& dataset, const Network& network, const EvaluateOptions& options) {
  using enum DataFingerprint::Match;
  if (dataset.validation.size() > 0) return;
  std::optional<DataFingerprint> stored = DataFingerprint::of_run(network.source.parent_path());
  // With a COCO file, the set's own labels have not been read.
  if (stored && !options.coco.empty()) stored = {stored->file_names};
  const auto match = DataFingerprint::of(dataset).compare(stored);
  if (match == same) dataset.hold_out(network.is_recurrent());
  if (match == same_file_names || match == classes_swapped) {
    log_warning(options.on_message,
                "{}: has the file names that the model was trained on, but other labels or pictures. If it is that "
                "set, edited, the scores are flattered",
                dataset.source);
  }
}

void choose_validation_set(Dataset& dataset, const Network& network, const EvaluateOptions& options) {
  const MessageHandler& note = options.on_message;
  const bool has_own = dataset.validation.size() > 0;
  repeat_hold_out(dataset, network, options);
  if (dataset.validation.size() == 0) {
    log_info(note, "{}: has no validation set, so all {} samples are scored", dataset.source, dataset.training.size());
    dataset.validation = std::move(dataset.training);
  } else if (!has_own) {
    log_info(note, "{}: scoring the {} samples that were held out in training", dataset.source,
             dataset.validation.size());
  }
  dataset.training = {};
}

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
          .wants_keypoints = facts.has_keypoints};
}

void match_to_model(Dataset& dataset, const Network& network) {
  require_fit(dataset, network);
  dataset.renumber_classes(network.class_map);
  if (dataset.names_origin.empty() || network.class_names != numbered_names(network.classes()))
    rename_classes(dataset, network.class_names);
}

ScoredSet score_set(Backend& backend, const Network& network, std::span<const float> parameters,
                    const std::filesystem::path& data, const EvaluateOptions& options) {
  require_sound_options(network, options);
  Findings findings;
  DataHints hints = hints_for(network);
  hints.needs_training_set = options.split == DataSplit::training;
  hints.needs_labels = options.coco.empty();
  hints.wants_test_set = options.split == DataSplit::test;
  hints.is_for_scoring = true;
  Dataset dataset = open_dataset(data, hints, findings);
  if (options.split == DataSplit::training) {
    repeat_hold_out(dataset, network, options);
    dataset.validation = std::exchange(dataset.training, {});
  } else {
    choose_validation_set(dataset, network, options);
  }

  PictureCache cache(network.graph.input_shape().channels, available_memory() / 4);
  Communicator alone;
  if (options.coco.empty()) match_to_model(dataset, network);
  inspect_pictures(dataset, cache, backend.threads(), alone, findings);
  if (!options.coco.empty()) {
    label_from_coco(dataset, options.coco, hints, findings);
    require_fit(dataset, network);
  }
  findings.raise(options.on_message);

  Scorecard scorecard =
      evaluate_split(backend, alone, parameters, {dataset, dataset.validation, network, cache}, options.threshold);
  return {std::move(dataset), std::move(scorecard)};
}

Evaluation evaluate_on(Backend& backend, const Network& network, std::span<const float> parameters,
                       const std::filesystem::path& data, const EvaluateOptions& options) {
  std::optional<OutputFile> results;
  if (!options.results.empty()) results.emplace(options.results, OutputPolicy{{data, options.coco}, options.overwrite});
  const auto [dataset, scorecard] = score_set(backend, network, parameters, data, options);
  if (results) results->write(format_coco_results(dataset, scorecard.outcomes));
  return scorecard.summary;
}

}  // namespace darkling

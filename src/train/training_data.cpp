#include "train/training_data.hpp"

#include "data/hold_out.hpp"
#include "data/run_data.hpp"
#include "distributed/agreement.hpp"
#include "platform/machine.hpp"
#include "tasks/registry.hpp"
#include "zoo/old_classes.hpp"

namespace darkling {
namespace {

std::unique_ptr<PictureCache> make_cache(const TrainOptions& options, int channels) {
  return std::make_unique<PictureCache>(channels, options.cache_bytes.value_or(available_memory() / 4));
}

void split_for_validation(const TrainOptions& options, const DataRequest& request, TrainingData& data) {
  Dataset& dataset = data.dataset;
  // Arrays in a fixed order are an exact script, of which nothing may be left out.
  if (!options.validate || (!request.shuffles && dataset.form == DataForm::arrays)) {
    dataset.validation = {};
  } else if (request.splits_by_position) {
    data.is_split_by_position = dataset.validation.size() == 0;
    hold_out_by_position(dataset);
  } else {
    settle_validation_set(dataset, data.provenance, options.on_message);
  }
}

void skip_faulty(Dataset& dataset, std::size_t earlier_faults, Findings& findings) {
  for (const std::string& fault : std::span(findings.faults).subspan(earlier_faults))
    findings.warn("skipping: {}", fault);
  findings.faults.resize(earlier_faults);
  dataset.drop_faulty();
}

void warn_of_absent_classes(const Dataset& dataset, Findings& findings) {
  for (const ClassCount& count : count_classes(dataset)) {
    if (count.training == 0 && dataset.training.size() > 0)
      log_warning(findings.warner(), "{}: class \"{}\" does not occur in the training set", dataset.source, count.name);
  }
}

DataRequest request_for_model(const TrainOptions& options, const StartingPoint& start) {
  DataRequest request = {.takes_any_text = !options.template_name.empty(), .shuffles = options.shuffle};
  const std::optional<Network>& network = start.network;
  if (!network && !options.task) return request;
  const LabelFacts& kind = (network ? label_kind_of(*network) : label_kind_of(*options.task)).facts();
  request.level = kind.level;
  request.wants_keypoints = kind.has_keypoints;
  if (!network) return request;

  if (options.task.value_or(kind.task) != kind.task)
    fail("{}: is a network for {}, not for {}; leave out --task, or the model", network->source, task_name(kind.task),
         task_name(*options.task));
  if (start.kind != StartingPoint::Kind::trained_model) request.classes = network->classes();
  if (start.kind == StartingPoint::Kind::stopped_run) request.known_names = network->class_names;
  const Shape input = network->graph.input_shape();
  if (input.channels == 1 || input.channels == 4) request.channels = input.channels;
  request.takes_any_text = input.area() == 1;
  request.is_sequence = network->is_recurrent();
  if (start.kind == StartingPoint::Kind::trained_model && !network->tree) request.old_names = network->class_names;
  return request;
}

}  // namespace

DataRequest DataRequest::of(const TrainOptions& options, const StartingPoint& start, ThreadPool& threads) {
  DataRequest request = request_for_model(options, start);
  if (start.kind == StartingPoint::Kind::stopped_run) {
    request.splits_by_position = is_early_run(options.out);
    request.provenance = read_provenance(options.out).text();
  } else if (!start.weights.empty()) {
    request.provenance = recall_provenance(start.weights.parent_path(), options.data, request.hints(options), threads,
                                           options.on_message)
                             .text();
  }
  return request;
}

DataHints DataRequest::hints(const TrainOptions& options) const {
  return {.labels = level,
          .classes = classes,
          .names = options.names,
          .known_names = known_names,
          .wants_keypoints = wants_keypoints,
          .takes_any_text = takes_any_text,
          .is_read_in_order = is_sequence};
}

void TrainingData::adapt_to(const Network& network, const TrainOptions& options) {
  dataset.renumber_classes(network.class_map);
  if (const int channels = network.graph.input_shape().channels; channels != cache->channels())
    cache = make_cache(options, channels);
}

TrainingData open_training_data(const TrainOptions& options, const DataRequest& request, ThreadPool& threads,
                                Communicator& communicator, Findings& findings) {
  const std::size_t earlier_faults = findings.faults.size();
  TrainingData data = {
      (request.splits_by_position ? open_as_early_run : open_to_train)(options.data, request.hints(options), findings),
      {},
      make_cache(options, request.channels),
      Provenance::parse(request.provenance, {})};
  Dataset& dataset = data.dataset;
  require_same_data(communicator, dataset);
  if (!request.old_names.empty()) adopt_old_classes(dataset, request.old_names, options);
  data.fingerprint = DataFingerprint::of(dataset);
  inspect_pictures(dataset, *data.cache, threads, communicator, findings);
  // A split by position counts the faulty too.
  if (request.splits_by_position) split_for_validation(options, request, data);
  if (options.skip_faulty) skip_faulty(dataset, earlier_faults, findings);
  if (!request.splits_by_position) split_for_validation(options, request, data);
  data.provenance.add_run(dataset);
  if (findings.faults.size() == earlier_faults && request.old_names.empty()) warn_of_absent_classes(dataset, findings);
  return data;
}

std::vector<ClassCount> count_classes(const Dataset& dataset) {
  if (dataset.form != DataForm::pictures) return {};
  std::vector<ClassCount> counts;
  for (const std::string& name : dataset.names) counts.push_back({name});
  const auto add = [&](const Split& split, std::int64_t ClassCount::*count) {
    for (const Example& example : split.examples) {
      if (dataset.labels == LabelLevel::picture) ++(counts[example.class_id].*count);
      for (const Instance& box : example.instances) {
        if (box.class_id < std::ssize(counts)) ++(counts[box.class_id].*count);
      }
    }
  };
  add(dataset.training, &ClassCount::training);
  add(dataset.validation, &ClassCount::validation);
  return counts;
}

}  // namespace darkling

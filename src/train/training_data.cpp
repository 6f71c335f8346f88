#include "train/training_data.hpp"

#include "data/audit.hpp"
#include "distributed/agreement.hpp"
#include "platform/machine.hpp"
#include "tasks/registry.hpp"

namespace darkling {
namespace {

std::unique_ptr<PictureCache> make_cache(const TrainOptions& options, int channels) {
  return std::make_unique<PictureCache>(channels, options.cache_bytes.value_or(available_memory() / 4));
}

void hold_out(const TrainOptions& options, const DataRequest& request, Dataset& dataset) {
  // Arrays in a fixed order are an exact script, of which nothing may be left out.
  if (dataset.validation.size() > 0 || (!request.shuffles && dataset.form == DataForm::arrays)) return;
  dataset.hold_out(request.is_sequence);
  if (dataset.validation.size() == 0)
    return log_info(options.on_message, "{}: is too small to hold out a validation set", options.data);
  log_info(options.on_message, "{}: has no validation set, so {} samples are held out as one", options.data,
           dataset.validation.size());
}

void warn_of_absent_classes(const Dataset& dataset, Findings& findings) {
  for (const ClassCount& count : count_classes(dataset)) {
    if (count.training == 0 && dataset.training.size() > 0)
      log_warning(findings.warner(), "{}: class \"{}\" does not occur in the training set", dataset.source, count.name);
  }
}

}  // namespace

DataRequest DataRequest::of(const TrainOptions& options, const StartingPoint& start) {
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
  return request;
}

void TrainingData::adapt_to(const Network& network, const TrainOptions& options) {
  dataset.renumber_classes(network.class_map);
  if (const int channels = network.graph.input_shape().channels; channels != cache->channels())
    cache = make_cache(options, channels);
}

TrainingData open_training_data(const TrainOptions& options, const DataRequest& request, ThreadPool& threads,
                                Communicator& communicator, Findings& findings) {
  const std::size_t earlier_faults = findings.faults.size();
  Dataset dataset = open_dataset(options.data,
                                 {.labels = request.level,
                                  .classes = request.classes,
                                  .names = options.names,
                                  .known_names = request.known_names,
                                  .wants_keypoints = request.wants_keypoints,
                                  .takes_any_text = request.takes_any_text},
                                 findings);
  require_same_data(communicator, dataset);
  const DataFingerprint fingerprint = DataFingerprint::of(dataset);
  std::unique_ptr<PictureCache> cache = make_cache(options, request.channels);
  inspect_pictures(dataset, *cache, threads, communicator, findings);
  if (options.validate) {
    warn_of_shared_pictures(dataset, findings);
    hold_out(options, request, dataset);
  } else {
    dataset.validation = {};
  }
  if (options.skip_faulty) {
    for (std::size_t i = earlier_faults; i < findings.faults.size(); ++i)
      findings.warnings.push_back("skipping: " + findings.faults[i]);
    findings.faults.resize(earlier_faults);
    dataset.drop_faulty();
  }
  if (findings.faults.size() == earlier_faults) warn_of_absent_classes(dataset, findings);
  return {std::move(dataset), fingerprint, std::move(cache)};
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

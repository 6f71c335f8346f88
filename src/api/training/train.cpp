#include "darkling/train.hpp"

#include "api/internals.hpp"
#include "image/draw.hpp"
#include "tasks/registry.hpp"
#include "train/learner.hpp"
#include "train/project.hpp"
#include "train/trainer.hpp"

namespace darkling {

TrainResult train(const TrainOptions& options) {
  Communicator alone;
  Communicator& communicator = options.cluster ? communicator_of(*options.cluster) : alone;
  try {
    const Precision precision = options.precision.value_or(Precision::fp32);
    const Device device = options.device    ? *options.device
                          : options.cluster ? options.cluster->device("auto", 0, precision)
                                            : Device("auto", 0, precision);
    TrainOptions completed = options;
    if (!options.precision && precision_asked_of(device) != Precision::fp32)
      completed.precision = precision_asked_of(device);
    return run_training(backend_of(device), communicator, std::move(completed));
  } catch (...) {
    communicator.abandon();
    throw;
  }
}

Image preview_samples(const TrainOptions& options, int count) {
  constexpr int kMostSamples = 400;
  if (count < 1 || count > kMostSamples) fail("{} samples were asked for; a sheet holds 1 to {}", count, kMostSamples);
  const Device device = or_default(options.device);
  Communicator alone;
  const Project project = open_project(options, backend_of(device).threads(), alone);
  const Dataset& dataset = *project.dataset;
  if (dataset.form != DataForm::pictures) fail("{}: holds no pictures to show", options.data);

  const Shape shape = project.network->graph.input_shape();
  const auto sampler = make_sampler({dataset, dataset.training, *project.network, *project.cache}, options.augment);
  Loader loader(*sampler, backend_of(device).threads(),
                {dataset.training.size(), count, options.shuffle, Random(options.seed).fork(kSamples),
                 [&](Index) { return shape; }, 0});
  Batch batch = loader.get(0);
  std::vector<SheetCell> cells(count);
  const Task& task = task_of(*project.network);
  for (int i = 0; i < count; ++i) {
    const Image sample = to_image(Canvas(batch.inputs.data() + i * shape.size(), shape));
    cells[i] = task.illustrate_labels(thumbnail(sample, task.facts().thumbnail_side), batch.truths[i], dataset.names);
  }
  return contact_sheet(cells, static_cast<int>(std::ceil(std::sqrt(count))));
}

std::string make_cfg(const TrainOptions& options) {
  TrainOptions without_cache = options;
  without_cache.cache_bytes = 0;
  Communicator alone;
  return open_project(without_cache, backend_of(or_default(options.device)).threads(), alone).cfg->text;
}

CheckReport check(const TrainOptions& options) {
  if (options.cfg.empty() && options.data.empty()) fail("nothing was given to check; give a cfg, data or both");
  TrainOptions without_cache = options;
  without_cache.cache_bytes = 0;
  Findings findings;
  Communicator alone;
  Project project = inspect_project(without_cache, backend_of(or_default(options.device)).threads(), alone, findings);
  rehearse_start(without_cache, project, findings);
  CheckReport report = {.faults = std::move(findings.faults), .warnings = std::move(findings.warnings)};
  for (const std::string& note : project.notes) log_info(options.on_message, "{}", note);
  if (project.dataset) {
    report.training_samples = project.dataset->training.size();
    report.validation_samples = project.dataset->validation.size();
    report.classes = count_classes(*project.dataset);
  }
  return report;
}

}  // namespace darkling

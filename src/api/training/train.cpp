// train(), and the commands that rehearse it.
#include "darkling/train.hpp"

#include "api/internals.hpp"
#include "image/sheet.hpp"
#include "tasks/registry.hpp"
#include "train/learner.hpp"
#include "train/plan.hpp"
#include "train/trainer.hpp"
#include "train/training_data.hpp"

namespace darkling {

namespace {

/// What train() would do, without a run's folder.
struct DryRun {
  TrainingData data;
  std::optional<Network> network;  // Unless there are faults.
};

/// A check tells of no choices, and so need not find out which backbone can be had.
DryRun dry_run(const TrainOptions& options, bool is_check, Findings& findings) {
  DryRun run;
  StartingPoint start = read_starting_point(options, findings);
  if (options.data.empty()) {
    if (start.network && !start.weights.empty())
      findings.attempt([&] { first_parameters(options, start, *start.network, nullptr); });
    return run;
  }
  findings.attempt([&] {
    require_sound(options);
    Communicator alone;
    const Device device = or_default(options.device);
    ThreadPool& threads = backend_of(device).threads();
    run.data = open_training_data(options, DataRequest::of(options, start, threads), threads, alone, findings);
    note_misfit(start, run.data.dataset, findings);
    if (!findings.faults.empty()) return;
    RunPlan plan = is_check ? plan_run(options, start, run.data.dataset)
                            : plan_with_what_can_be_had(options, start, run.data.dataset);
    for (const std::string& note : plan.notes) log_info(is_check ? MessageHandler() : options.on_message, "{}", note);
    if (!start.weights.empty()) first_parameters(options, start, plan.network, nullptr);
    run.data.adapt_to(plan.network, options);
    run.network = std::move(plan.network);
  });
  return run;
}

DryRun sound_dry_run(const TrainOptions& options) {
  require_sound(options);
  Findings findings;
  DryRun run = dry_run(options, false, findings);
  findings.raise(options.on_message);
  return run;
}

TrainOptions without_cache(TrainOptions options) {
  options.cache_bytes = 0;
  return options;
}

}  // namespace

TrainResult train(const TrainOptions& options) {
  Communicator alone;
  Communicator& communicator = options.cluster ? communicator_of(*options.cluster) : alone;
  try {
    const Precision precision = options.precision.value_or(Precision::fp32);
    Device device = options.device    ? *options.device
                    : options.cluster ? options.cluster->device("auto", 0, precision)
                                      : Device("auto", 0, precision);
    TrainOptions completed = options;
    if (!options.precision && precision_asked_of(device) != Precision::fp32)
      completed.precision = precision_asked_of(device);
    // The weights of a young run may outgrow fp16, so it validates in the precision that it trains in.
    if (const Precision own = backend_of(device).resolve(Precision::automatic);
        precision_asked_of(device) == Precision::automatic && device.precision() != own)
      device = Device(device.name(), device.threads(), own);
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
  const auto [data, network] = sound_dry_run(options);
  const Dataset& dataset = data.dataset;
  if (dataset.form != DataForm::pictures) fail("{}: holds no pictures to show", options.data.name());

  const Shape shape = network->graph.input_shape();
  const auto sampler = make_picture_sampler({dataset, dataset.training, *network, *data.cache}, options.augment);
  Loader loader(*sampler, backend_of(device).threads(),
                {dataset.training.size(), count, options.shuffle, Random(options.seed).fork(kSamples),
                 [&](Index) { return shape; }, 0});
  Batch batch = loader.get(0);
  std::vector<SheetCell> cells(count);
  const LabelKind& kind = label_kind_of(*network);
  for (int i = 0; i < count; ++i) {
    const Image sample = to_image(Canvas(batch.inputs.data() + i * shape.size(), shape));
    cells[i] = kind.illustrate_labels(thumbnail(sample, kind.facts().thumbnail_side), batch.truths[i], dataset.names);
  }
  return contact_sheet(cells, static_cast<int>(std::ceil(std::sqrt(count))));
}

std::string make_cfg(const TrainOptions& options) { return format_cfg(*sound_dry_run(without_cache(options)).network); }

CheckReport check(const TrainOptions& options) {
  if (options.cfg.empty() && options.data.empty()) fail("nothing was given to check; give a cfg, data or both");
  Findings findings;
  const Dataset dataset = dry_run(without_cache(options), true, findings).data.dataset;
  return {std::move(findings.faults), std::move(findings.warnings), dataset.training.size(), dataset.validation.size(),
          count_classes(dataset)};
}

}  // namespace darkling

#include "train/trainer.hpp"

#include "data/run_data.hpp"
#include "distributed/agreement.hpp"
#include "formats/darknet/cfg.hpp"
#include "formats/darknet/model_folder.hpp"
#include "platform/machine.hpp"
#include "runtime/precision.hpp"
#include "train/learner.hpp"
#include "train/norm_statistics.hpp"
#include "train/plan.hpp"
#include "train/run.hpp"
#include "train/run_length.hpp"
#include "zoo/budget.hpp"

namespace darkling {
namespace {

using namespace run_file;

/// All that the ranks need to take the next step.
struct RunStart {
  Network network;
  Checkpoint checkpoint;
  bool is_sized_for_card = false;  // Its length is then yet to be held to the card's pace.
};

Checkpoint first_checkpoint(const Backend& backend, const TrainOptions& options, const Network& network,
                            std::vector<float> parameters) {
  const bool fresh = std::ranges::any_of(network.graph.parameters(), [&](const ParameterTensor& tensor) {
    return tensor.role == ParameterTensor::Role::variance && std::ranges::max(tensor.in(std::span(parameters))) == 0;
  });
  const Precision precision = options.precision.value_or(
      backend.precision() != Precision::fp32 ? backend.precision() : network.recipe.precision);
  if (options.precision || precision != Precision::fp32) warn_of_precision(backend, precision, options.on_message);
  const RunState state = {.seed = options.seed,
                          .start_step = options.start_step,
                          .step = options.start_step,
                          .micro_batch_size = network.recipe.micro_batch_size(),
                          .augment = options.augment ? 1 : 0,
                          .shuffle = options.shuffle ? 1 : 0,
                          .fresh_statistics = fresh ? 1 : 0,
                          .best_fitness = std::numeric_limits<double>::lowest(),
                          .precision = static_cast<Index>(backend.resolve(precision)),
                          .loss_scale = backend.resolve(precision) == Precision::fp16 ? Learner::kFirstLossScale : 1};
  return {state, {}, {std::move(parameters)}};
}

RunStart start_afresh(Backend& backend, const TrainOptions& options, StartingPoint start, const TrainingData& data) {
  const Dataset& dataset = data.dataset;
  const std::optional<RunPlan> large =
      backend.suits_large_models() ? plan_for_card(options, start, dataset) : std::nullopt;
  RunPlan plan = large ? *large : plan_with_what_can_be_had(options, start, dataset);
  if (plan.backbone != nullptr) fetch_backbone_for(options, *plan.backbone, start);
  for (const std::string& note : plan.notes) log_info(options.on_message, "{}", note);
  std::vector<float> parameters = first_parameters(options, start, plan.network, plan.backbone);
  if (plan.backbone != nullptr && plan.backbone->yolox)
    refit_batch_norms(backend, {dataset, dataset.training, plan.network, *data.cache}, options.augment,
                      Random(options.seed).fork(kStatistics), parameters);
  Checkpoint checkpoint = first_checkpoint(backend, options, plan.network, std::move(parameters));
  if (!plan.kept_classes.empty()) checkpoint.old_model = {plan.kept_classes, checkpoint.arrays[0]};
  return {std::move(plan.network), std::move(checkpoint),
          large && !options.steps && !options.epochs && !options.minutes};
}

void warn_of_kept_precision(const Backend& backend, const TrainOptions& options, Precision kept) {
  warn_of_precision(backend, kept, options.on_message);
  if (options.precision && backend.resolve(*options.precision) != backend.resolve(kept)) {
    log_warning(options.on_message, "the run began in {}, and goes on in that, not in {}", precision_name(kept),
                precision_name(*options.precision));
  }
}

void compare_with_first_data(const TrainOptions& options, const DataFingerprint& now, bool held_out) {
  using enum DataFingerprint::Match;
  switch (now.compare(DataFingerprint::of_run(options.out))) {
    case same: return;
    case classes_swapped:
      fail(
          "{}: has the labels that this run started with, but under other classes; undo the change to the class names "
          "or numbers, or start a new run",
          options.data.name());
    case same_file_names:
      return log_warning(options.on_message, "{}: its labels or pictures have changed since this run started",
                         options.data.name());
    case other:
      if (held_out)
        fail(
            "{}: has other files than this run started with, and the run is from a version that did not record which "
            "it "
            "held out; restore the data, or start a new run from its weights",
            options.data.name());
      return log_info(options.on_message, "{}: has other files than this run started with", options.data.name());
  }
}

RunStart start_again(const Backend& backend, const TrainOptions& options, const StartingPoint& start,
                     const TrainingData& data, Checkpoint checkpoint) {
  Network network = plan_run(options, start, data.dataset).network;
  require_parameters(options.out / kCheckpoint, checkpoint, network.graph.parameter_count());
  compare_with_first_data(options, data.fingerprint, data.is_split_by_position);
  warn_of_kept_precision(backend, options, static_cast<Precision>(checkpoint.state.precision));
  return {std::move(network), std::move(checkpoint)};
}

/// Rank 0 has it, and sends it to the others. The model travels as the cfg that the run stores.
RunStart send_to_all(Communicator& communicator, std::optional<RunStart> own) {
  std::vector<std::string> cfg =
      own ? std::vector<std::string>{format_cfg(own->network), path_text(own->network.source)}
          : std::vector<std::string>();
  broadcast_value(communicator, cfg);
  RunStart start = own ? std::move(*own) : RunStart{build_network(parse_cfg(cfg[0], cfg[1])), {}};
  broadcast_value(communicator, start.is_sized_for_card);
  broadcast_value(communicator, start.checkpoint.state);
  for (std::vector<float>& array : start.checkpoint.arrays) communicator.broadcast_array(array);
  broadcast_value(communicator, start.checkpoint.old_model);
  return start;
}

/// Keeps the size of the micro-batches, unless it does not fit the recipe or the memory of some rank.
void fit_micro_batch(Backend& backend, Communicator& communicator, const TrainOptions& options, const Network& network,
                     RunState& state, Index available_bytes) {
  int size = choose_micro_batch_size(backend, network, state.augment != 0,
                                     available_bytes / communicator.neighbours().count_on_host);
  for (const std::string& other : communicator.gather(std::to_string(size))) size = std::min(size, std::stoi(other));
  const Recipe& recipe = network.recipe;
  if (size >= state.micro_batch_size && recipe.batch() % state.micro_batch_size == 0 &&
      state.micro_batch_size % recipe.runs().length == 0)
    return;
  log_info(options.on_message, "{}a micro-batch takes {} samples in place of {}; the batch is {}",
           size < recipe.micro_batch_size() ? "memory is short, so " : "", size, state.micro_batch_size,
           recipe.batch());
  state.micro_batch_size = size;
}

void require_room(const TrainOptions& options) {
  // Without a checkpoint there is nothing to resume, but there may be the first files of a run that was cut short.
  const bool was_cut_short = options.resume && is_file(options.out / kData) &&
                             std::ranges::none_of(std::array{kBest, kFinal, kLast, kInt8},
                                                  [&](const char* name) { return is_file(options.out / name); });
  for (const std::filesystem::path& data : options.data) {
    if (is_same_file(data, options.out))
      fail("{}: is the data, which the run's files would become a part of; choose another folder", options.out);
  }
  const std::vector inputs = options.data.with(
      {options.cfg, options.weights, options.names, options.weights / (options.weights.empty() ? "" : kCfg)});
  require_room_for_run(options.out, options.overwrite || was_cut_short, inputs);
}

void write_first_files(const RunFolder& folder, const TrainOptions& options, const RunStart& start,
                       const TrainingData& data) {
  require_room(options);
  folder.remove_earlier_run();
  write_file(folder / kData, data.fingerprint.text());
  write_file(folder / kProvenance, data.provenance.text());
  write_description(options.out, start.network);
  write_checkpoint(folder / kCheckpoint, start.checkpoint);
}

/// Only rank 0 need be able to see the folder.
DataPaths data_of_run(Communicator& communicator, const std::filesystem::path& folder) {
  std::vector<std::string> paths;
  if (communicator.leads()) std::ranges::transform(read_data_paths(folder), std::back_inserter(paths), path_text);
  broadcast_value(communicator, paths);
  return std::vector<std::filesystem::path>(paths.begin(), paths.end());
}

}  // namespace

TrainResult run_training(Backend& backend, Communicator& communicator, TrainOptions options) {
  if (options.out.empty()) fail("no folder was given for the run");
  bool resumes = options.resume && is_file(options.out / kCheckpoint);
  require_same_request(communicator, backend, options);
  broadcast_value(communicator, resumes);
  if (options.resume && options.data.empty()) options.data = data_of_run(communicator, options.out);
  require_sound(options);
  const bool leads = communicator.leads();
  if (!leads) options.on_message = {};

  // Rank 0 reads what the run starts from.
  Findings findings;
  std::optional<RunFolder> folder;
  StartingPoint point;
  Checkpoint stored;
  if (leads && resumes) {
    folder.emplace(options.out);
    point = read_stopped_run(options, findings);
    stored = read_checkpoint(options.out / kCheckpoint);
    options.shuffle = stored.state.shuffle != 0;
  } else if (leads) {
    require_room(options);
    if (options.resume)
      log_info(options.on_message, "{}: holds no checkpoint, so the run starts from the beginning", options.out);
    point = read_starting_point(options, findings);
  }

  // All ranks read the data.
  DataRequest request = DataRequest::of(options, point, backend.threads());
  broadcast_value(communicator, request);
  TrainingData data;
  findings.attempt([&] {
    data = open_training_data(options, request, backend.threads(), communicator, findings);
    note_misfit(point, data.dataset, findings);
  });
  findings.raise(options.on_message);

  // Rank 0 plans, and sends the result.
  std::optional<RunStart> planned;
  if (leads)
    planned = resumes ? start_again(backend, options, point, data, std::move(stored))
                      : start_afresh(backend, options, std::move(point), data);
  RunStart start = send_to_all(communicator, std::move(planned));
  Network& network = start.network;
  RunState& state = start.checkpoint.state;
  data.adapt_to(network, options);

  // What is left depends on the machines. A new run leaves a tenth of the memory, so that it can be resumed as it is.
  fit_micro_batch(backend, communicator, options, network, state,
                  resumes ? available_memory() : available_memory() / 10 * 9);
  if (options.minutes && !resumes) {
    set_length(network.recipe.schedule, options.start_step + steps_within(*options.minutes, backend, communicator,
                                                                          network, data, start.checkpoint));
    state.minutes = *options.minutes;
  } else if (start.is_sized_for_card) {
    constexpr double kUsualMinutes = 10;
    Schedule& schedule = network.recipe.schedule;
    const Index affordable = steps_within(kUsualMinutes, backend, communicator, network, data, start.checkpoint);
    set_length(schedule, std::min<Index>(schedule.length, options.start_step + affordable));
  }
  const Index last_step = settle_length(options, network, epoch_size(data.dataset.training, network), state, resumes);

  if (resumes) log_info(options.on_message, "resuming after step {}", state.step);
  if (leads && !resumes) {
    network.trained_on = data.provenance.sketch();
    write_first_files(folder.emplace(options.out), options, start, data);
  } else if (leads && !request.splits_by_position) {
    write_file(*folder / kProvenance, data.provenance.text());
  }
  if (leads) write_data_paths(options.out, options.data);
  return run_from({backend, communicator, options, network, data, folder ? &*folder : nullptr, last_step},
                  std::move(start.checkpoint));
}

}  // namespace darkling

#include "quantize/calibration_data.hpp"
#include <fmt/ranges.h>
#include <cmath>
#include "data/hold_out.hpp"
#include "data/run_data.hpp"
#include "eval/evaluate.hpp"
#include "eval/evaluator.hpp"
#include "platform/files.hpp"
#include "platform/machine.hpp"
#include "tasks/imported/model.hpp"

namespace darkling {
namespace {

constexpr Index kMostCalibrationSamples = 200;

Dataset open_inputs(const std::filesystem::path& file, const Network& network) {
  Dataset dataset = {.source = file, .inputs = load_npy(file)};
  if (network.imported) dataset.inputs = imported::as_samples(network, std::move(dataset.inputs));
  const Shape shape = network.graph.input_shape();
  if (network.samples_in(dataset.inputs) == 0)
    fail("{}: is {}, but {} takes N x {} x {} x {}", file, fmt::join(dataset.inputs.shape, " x "), network.source,
         shape.channels, shape.height, shape.width);
  if (!std::ranges::all_of(dataset.inputs.values, [](float value) { return std::isfinite(value); }))
    fail("{}: holds NaN or infinity; every value must be finite", file);
  return dataset;
}

std::optional<Dataset> open_labelled(const DataPaths& source, const Network& network, Findings& findings) {
  try {
    Dataset dataset = open_to_train(source, hints_for(network), findings);
    if (dataset.training.size() == 0) dataset.training = std::exchange(dataset.validation, {});
    match_to_model(dataset, network);
    return dataset;
  } catch (const NoLabels&) {
    findings = {};
    return std::nullopt;
  }
}

Dataset open_unlabelled(const DataPaths& source, const Network& network, Findings& findings) {
  Dataset dataset = open_to_train(source, {.labels = LabelLevel::object, .needs_labels = false}, findings);
  dataset.training.append(std::exchange(dataset.validation, {}));
  dataset.labels = label_kind_of(network).facts().level;
  return dataset;
}

/// Keeps an even spread of pictures to calibrate on.
void thin_out(std::vector<Example>& all) {
  if (std::ssize(all) <= kMostCalibrationSamples) return;
  for (Index i = 0; i < kMostCalibrationSamples; ++i)
    std::swap(all[i], all[i * std::ssize(all) / kMostCalibrationSamples]);
  all.resize(kMostCalibrationSamples);
}

}  // namespace

CalibrationData::CalibrationData(const DataPaths& source, const Network& network, const std::filesystem::path& folder,
                                 ThreadPool& threads, const MessageHandler& note)
    : network_(network), cache_(network.graph.input_shape().channels, available_memory() / 4) {
  if (source.size() == 1 && extension_of(source.front()) == ".npy") {
    dataset_ = open_inputs(source.front(), network);
    return;
  }
  network.require_known_outputs();
  Findings findings;
  std::optional<Dataset> labelled = open_labelled(source, network, findings);
  const bool has_labels = labelled.has_value();
  dataset_ = has_labels ? std::move(*labelled) : open_unlabelled(source, network, findings);
  // The others need not be decoded, unless the validation set is among them.
  if (!has_labels || dataset_.validation.size() > 0) thin_out(dataset_.training.examples);
  Communicator alone;
  inspect_pictures(dataset_, cache_, threads, alone, findings);
  findings.raise(note);
  if (has_labels)
    settle_validation_set(dataset_, recall_provenance(folder, source, hints_for(network), threads, note), note);
  thin_out(dataset_.training.examples);
  sampler_ = make_sampler({dataset_, dataset_.training, network, cache_}, false);
}

Samples CalibrationData::samples() const {
  const Shape shape = network_.graph.input_shape();
  const auto make = [this, shape](Index index, std::span<float> input) {
    if (sampler_) {
      sampler_->make(index, Random(index), 0, Canvas(input.data(), shape));
    } else {
      std::copy_n(dataset_.inputs.values.begin() + index * shape.size(), shape.size(), input.begin());
    }
  };
  const Index count = sampler_ ? dataset_.training.size() : network_.samples_in(dataset_.inputs);
  return Samples{count, make}.at_most(kMostCalibrationSamples);
}

Evaluation CalibrationData::score(Backend& backend, const WeightedGraph& model) {
  Network network = network_;
  network.graph = model.graph;
  Communicator alone;
  return evaluate_split(backend, alone, model.parameters, {dataset_, dataset_.validation, network, cache_}).summary;
}

}  // namespace darkling

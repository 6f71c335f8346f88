// Training, and the checks before it.
#pragma once

#include <cstdint>
#include <filesystem>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "darkling/cluster.hpp"
#include "darkling/data_paths.hpp"
#include "darkling/device.hpp"
#include "darkling/error.hpp"
#include "darkling/evaluation.hpp"
#include "darkling/image.hpp"
#include "darkling/shapes.hpp"

namespace darkling {

struct Progress {
  std::int64_t step = 0;
  std::int64_t last_step = 0;
  double loss = 0;       // Smoothed.
  double step_loss = 0;  // Not smoothed. NaN if the step was skipped.
  double learning_rate = 0;
  std::optional<Evaluation> validation;  // At the steps that have one.
  /// Writes the weights as they are now. It may be called until on_progress returns.
  std::function<void(const std::filesystem::path&)> save_weights;
};

struct TrainOptions {
  DataPaths data;
  std::filesystem::path out;

  // The model. Without a cfg, a template is filled in from the data.
  std::filesystem::path cfg;
  std::filesystem::path weights;  // A starting point. See train() for what it may be.
  std::filesystem::path names;
  std::string template_name;     // If empty, one is chosen.
  std::string backbone;          // A name, a .safetensors or .onnx file, or "none", in place of the template's.
  std::optional<TaskKind> task;  // In place of the one that the labels suggest.
  std::optional<Size> size;
  /// In fine-tuning, whether the classes that the data lacks stay. By default they do, unless the data shares none.
  std::optional<bool> keep_classes;

  // The length: at most one of these three. Epochs and minutes also fit a cfg's schedule to it.
  std::optional<std::int64_t> steps;  // Stop after this step. Without a cfg, the length of the schedule.
  std::optional<double> epochs;
  std::optional<double> minutes;  // Turned into steps by timing a few, once for a run.

  // The recipe.
  std::optional<int> early_stop;  // Finish once this many validations in a row have brought no better weights.
  std::optional<int> batch;
  std::optional<float> learning_rate;
  std::int64_t start_step = 0;
  std::uint64_t seed = 0;
  bool augment = true;
  bool shuffle = true;
  bool skip_faulty = false;  // Leave out pictures that are damaged or wrongly labelled, in place of stopping.
  bool validate = true;      // Without it, nothing is held out or scored.

  // If `out` holds a run already.
  bool resume = false;  // Without `data`, the run goes on with its own.
  bool overwrite = false;

  // The machine.
  std::optional<Device> device;
  /// Without one: the device's unless that is fp32, and else the cfg's. A resumed run keeps the one that it began with.
  std::optional<Precision> precision;
  /// Its ranks must all call train() alike. Only rank 0 reads `weights`, writes, or gets messages.
  std::optional<Cluster> cluster;
  std::optional<std::int64_t> cache_bytes;  // For decoded pictures. By default a quarter of the free memory.

  MessageHandler on_message;
  /// Called as a backbone arrives. Returning false stops with an Error.
  std::function<bool(std::int64_t bytes, std::int64_t total)> on_download;
  /// Called after every step. Returning false saves the run and stops it.
  std::function<bool(const Progress&)> on_progress;
};

struct TrainResult {
  std::int64_t step = 0;
  bool finished = false;
  std::optional<Evaluation> validation;  // Of best.weights, which the folder loads.
  double seconds = 0;                    // Spent on steps and validation.
  double stepping_seconds = 0;           // The part of that spent on steps.
  double loading_seconds = 0;            // The part of the steps spent waiting for samples.
  std::string backbone;                  // The pretrained network that the model goes back to, if any.
  std::string missed_backbone;           // The default that it stands in for, if that could not be fetched.
};

/// A model is fine-tuned, which refits its classes and its schedule to the data, if `weights` is its folder, or its
/// weights with their cfg beside them, or fits a `cfg` that has other classes than the data. Otherwise the weights fill
/// as much of the cfg or the template as they can.
DARKLING_API TrainResult train(const TrainOptions& options);

/// A sheet of samples as train() would show them to the network, with their boxes or classes.
DARKLING_API Image preview_samples(const TrainOptions& options, int count = 16);

/// The text of the cfg that train() would use without one.
DARKLING_API std::string make_cfg(const TrainOptions& options);
DARKLING_API std::vector<std::string> template_names();

struct ClassCount {
  std::string name;
  std::int64_t training = 0;
  std::int64_t validation = 0;
};

struct CheckReport {
  std::vector<std::string> faults;
  std::vector<std::string> warnings;
  std::int64_t training_samples = 0;
  std::int64_t validation_samples = 0;
  std::vector<ClassCount> classes;  // Boxes for a detector, else pictures.
};

/// Finds every fault in whichever of cfg, weights and data are given.
DARKLING_API CheckReport check(const TrainOptions& options);

}  // namespace darkling

// Everything that a run needs to go on as if it had never stopped. docs/formats.md gives the layout.
#pragma once

#include <array>
#include <filesystem>
#include <map>
#include <string>
#include <vector>

#include "darkling/evaluation.hpp"
#include "runtime/backend.hpp"

namespace darkling {

/// Random numbers are functions of the seed and the step, so there is no generator to save.
struct RunState {
  std::uint64_t seed = 0;
  Index start_step = 0;
  Index step = 0;
  Index micro_batch_size = 0;
  Index skipped_in_a_row = 0;
  Index augment = 1;
  Index shuffle = 1;
  Index fresh_statistics = 0;  // Some running statistics started from nothing.
  double best_fitness = 0;
  // Version 1 ends here.
  Index last_step = 0;         // The furthest that the run has been asked to go.
  Index lengthened_after = 0;  // The step after which its schedule was last lengthened,
  Index lengthened_to = 0;     // and its length since. 0 if it is the cfg's.
  Index stalled = 0;           // Validations since the best.
  double minutes = 0;          // That the cfg's schedule was made to take, if it was.
  // Version 2 ends here.
  Index precision = 0;    // A Precision, and never `automatic`.
  double loss_scale = 1;  // What gradients are multiplied by, to keep them within the range of fp16.
};

struct StepRecord {
  float loss;
  float rate;
};

struct ValidationRecord {
  Index step;
  std::map<std::string, double> metrics;  // By key, with the loss as kValidationLoss.

  double value(const std::string& key) const { return metrics.contains(key) ? metrics.at(key) : NAN; }
};

inline constexpr const char* kValidationLoss = "validation_loss";

struct History {
  std::vector<StepRecord> steps;  // From the step after RunState::start_step.
  std::vector<ValidationRecord> validations;
};

/// What a run that fine-tunes started from, if it must keep classes that its data has no labels of.
struct OldModel {
  std::vector<std::int32_t> classes;
  std::vector<float> parameters;

  static auto fields(auto& self) { return std::tie(self.classes, self.parameters); }
};

struct Checkpoint {
  RunState state;
  History history;
  std::array<std::vector<float>, kOptimiserStates> arrays;  // Empty where all zero.
  OldModel old_model = {};
};

void write_checkpoint(const std::filesystem::path& path, const Checkpoint& checkpoint);
Checkpoint read_checkpoint(const std::filesystem::path& path);

/// Throws unless the checkpoint read from `path` is of a network with this many parameters.
void require_parameters(const std::filesystem::path& path, const Checkpoint& checkpoint, Index count);

}  // namespace darkling

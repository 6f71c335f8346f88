// Fitting a trained model to other data.
#pragma once

#include "darkling/train.hpp"
#include "data/dataset.hpp"

namespace darkling {

/// The model's cfg with the data's classes, and with a batch, a rate and a schedule that suit fine-tuning.
CfgFile refit_cfg(const CfgFile& cfg, const Network& network, const Dataset& dataset, const TrainOptions& options);

struct TrainedModel {
  Network network;
  std::vector<float> parameters;
  std::vector<std::string> names;
};

/// Copies all that the two networks share over `parameters`, and for each class that keeps its name, its outputs.
/// Returns a sentence that says which classes those are.
std::string transfer_weights(const TrainedModel& model, const Network& network, const std::vector<std::string>& names,
                             std::span<float> parameters);

}  // namespace darkling

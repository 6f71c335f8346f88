// Fitting a trained model to other data.
#pragma once

#include "darkling/train.hpp"
#include "data/dataset.hpp"
#include "model/network.hpp"

namespace darkling {

/// The model with the data's classes, and with a batch, a rate and a schedule that suit fine-tuning.
ModelSpec refit_model(const Network& trained, const Dataset& dataset, const TrainOptions& options, bool keeps_classes);

/// Copies all that the two networks share over `parameters`, and for each class that keeps its name, its outputs.
void transfer_weights(const Network& trained, std::span<const float> learned, const Network& network,
                      std::span<float> parameters);

}  // namespace darkling

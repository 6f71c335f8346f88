#pragma once

#include "darkling/evaluation.hpp"
#include "model/network.hpp"
#include "runtime/backend.hpp"

namespace darkling {

/// Opens a data set, picks the part to score on, and scores a model with the class names `names`.
Evaluation evaluate_on(Backend& backend, const Network& network, std::span<const float> parameters,
                       const std::vector<std::string>& names, const std::filesystem::path& data,
                       const EvaluateOptions& options);

}  // namespace darkling

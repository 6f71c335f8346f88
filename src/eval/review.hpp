// `review`: the labels that a model disagrees with.
#pragma once

#include "darkling/review.hpp"
#include "eval/evaluate.hpp"

namespace darkling {

std::vector<LabelIssue> review_labels(Backend& backend, const Network& network, std::span<const float> parameters,
                                      const std::filesystem::path& data, const ReviewOptions& options);

}  // namespace darkling

#pragma once

#include "darkling/review.hpp"
#include "eval/evaluate.hpp"

namespace darkling {

std::vector<LabelIssue> review_labels(Backend& backend, const Network& network, std::span<const float> parameters,
                                      const std::vector<std::string>& names, const std::filesystem::path& data,
                                      const ReviewOptions& options);

}  // namespace darkling

// `review`: the labels that a model disagrees with.
#pragma once

#include "darkling/review.hpp"
#include "eval/evaluate.hpp"

namespace darkling {

struct PlacedIssue {
  LabelIssue issue;
  const Example* example;
};

/// As a web page. The issues are in order of their kinds.
std::string render_review(const std::filesystem::path& data, std::span<const PlacedIssue> issues);

std::vector<LabelIssue> review_labels(Backend& backend, const Network& network, std::span<const float> parameters,
                                      const std::filesystem::path& data, const ReviewOptions& options);

}  // namespace darkling

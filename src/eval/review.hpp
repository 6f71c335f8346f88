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
std::string render_review(const DataPaths& data, std::span<const PlacedIssue> issues);

std::vector<LabelIssue> review_labels(const ScoredModel& model, const DataPaths& data, const ReviewOptions& options);

}  // namespace darkling

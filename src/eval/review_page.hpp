// The page that shows label issues.
#pragma once

#include "darkling/review.hpp"
#include "data/dataset.hpp"

namespace darkling {

struct PlacedIssue {
  LabelIssue issue;
  const Example* example;
};

/// The issues are in order of their kinds.
std::string render_review(const std::filesystem::path& data, std::span<const PlacedIssue> issues);

}  // namespace darkling

#pragma once

#include "darkling/review.hpp"
#include "data/dataset.hpp"

namespace darkling {

/// Every such page starts so.
inline constexpr std::string_view kReviewPageStart =
    "<!doctype html>\n<html lang=\"en\"><meta charset=\"utf-8\"><title>Darkling: doubtful labels</title>";

struct PlacedDoubt {
  LabelIssue doubt;
  const Example* example;
};

/// The doubts are in order of their kinds.
std::string render_review(const std::filesystem::path& data, std::span<const PlacedDoubt> doubts);

}  // namespace darkling

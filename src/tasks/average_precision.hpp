// Average precision, as pycocotools and as Darknet compute it.
#pragma once

#include <array>
#include <span>
#include <vector>

#include <functional>
#include "tasks/outcome.hpp"

namespace darkling {

/// A prediction, after it has been matched with the truths of its picture.
struct Match {
  float score;
  float overlap;  // With the truth that it has claimed; 0 if it is false.
  int picture = 0;
};

/// How results are compared with labels. As it stands, by their boxes.
struct Matching {
  /// From 0 to 1. With a crowd, it is the share of the result that lies in it.
  std::function<double(const Instance& found, const Instance& truth, Size picture)> overlap = {};
  /// Labels that need not be found, although it is no mistake to find them.
  std::function<bool(const Instance& truth)> is_optional = &Instance::is_optional;
  std::size_t most_per_picture = 100;
};

/// One class over many pictures.
struct ClassMatches {
  Index truths = 0;            // Without crowds.
  std::vector<Match> matches;  // Best first.
};

/// As `darknet detector map` matches: each prediction claims the truth that it overlaps most, free or not.
/// With `forgives`, one that lies in a crowd or meets another optional truth is not counted.
ClassMatches match_as_darknet(std::span<const Outcome> pictures, int class_id, float least_overlap = 0.5f,
                              const Matching& matching = {}, bool forgives = false);

/// Whether a prediction lies in a crowd of its class, or meets another optional truth.
bool is_forgiven(const Instance& found, const Outcome& picture, const Matching& matching = {});

/// The area under the whole curve of precision over recall, or the curve's mean at `points` recalls.
double darknet_average_precision(const ClassMatches& matched, int points = 0);

struct ClassPrecision {
  static constexpr int kRecallPoints = 101;

  Index truths = 0;  // Without crowds.
  /// As pycocotools computes them: boxes clipped, 100 a picture, 101 recall points, IoU from 0.5 to 0.95.
  double ap = 0;
  double ap50 = 0;
  double ap75 = 0;
  std::array<double, kRecallPoints> precision50{};
  /// As `darknet detector map` does: boxes as they are, and the area under the whole curve.
  double darknet_ap50 = 0;

  // What ap50 was computed from.
  std::vector<Match> matches50 = {};  // Best first.
  std::vector<int> pictures_of_truths = {};
};

using PrecisionByRecall = std::array<double, ClassPrecision::kRecallPoints>;
/// The matches are best first.
PrecisionByRecall interpolated_precision(std::span<const Match> matches, Index truths);
double mean_of(const PrecisionByRecall& precision);

ClassPrecision average_precision(std::span<const Outcome> pictures, int class_id, const Matching& matching = {});

}  // namespace darkling

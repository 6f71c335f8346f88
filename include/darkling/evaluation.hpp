// How well a model does on labelled data.
#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "darkling/error.hpp"

namespace darkling {

/// One figure. Detectors have "ap", "ap50" and "ap75" as pycocotools computes them, and "map50" as Darknet does.
/// Classifiers have "top1" and "top5", and character models "bits_per_character" as well.
struct Metric {
  std::string key;    // As in JSON and metrics.csv.
  std::string title;  // For people.
  double value = 0;
};

/// The most telling comes first.
struct Metrics : std::vector<Metric> {
  using vector::vector;

  /// Throws if this kind of model has no such metric.
  DARKLING_API double value(std::string_view key) const;
};

struct ClassMetrics {
  std::string name;
  std::int64_t count = 0;  // Its objects or samples.
  Metrics metrics = {};
};

/// What a detector does when it keeps the scores above a threshold, over all boxes and at an IoU of 0.5.
struct OperatingPoint {
  double threshold = 0;
  double precision = 0;
  double recall = 0;
  double f1 = 0;
};

/// Where a metric would lie, 19 times in 20, on other pictures of the same kind.
struct Uncertainty {
  std::string key;  // Of the metric: "ap50" or "top1".
  double low = 0;
  double high = 0;
};

struct Evaluation {
  std::filesystem::path weights = {};  // The file that was scored, if it was one.
  std::int64_t samples = 0;
  std::string headline = {};  // The main figures, in a line for people.
  Metrics metrics = {};
  std::optional<double> loss = {};         // The mean over the samples. Detectors have none.
  std::vector<ClassMetrics> classes = {};  // Empty on text, and for networks that regress.

  // Detectors.
  std::vector<OperatingPoint> thresholds = {};      // From 0.01 to 0.99.
  std::optional<OperatingPoint> recommended = {};   // The one of those with the best F1, unless that is 0.
  std::optional<OperatingPoint> at_threshold = {};  // At that of the options.
  bool is_threshold_fitted = false;  // Too few pictures cannot tell the best one, so the model's own is recommended.

  std::optional<Uncertainty> uncertainty = {};  // For detectors and classifiers.
};

enum class DataSplit { validation, test, training };

struct EvaluateOptions {
  DataSplit split = DataSplit::validation;
  std::optional<float> threshold = {};  // For Evaluation::at_threshold alone. By default the model's.
  std::filesystem::path coco = {};      // COCO annotations to use in place of the label files.
  std::filesystem::path results = {};   // Where to write the detections as COCO's JSON.
  bool overwrite = false;               // `results` may replace a file that holds something else.
  MessageHandler on_message = {};
};

}  // namespace darkling

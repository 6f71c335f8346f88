// How a model has done on a validation set.
#pragma once

#include <map>
#include <string>
#include <tuple>
#include <vector>

#include "darkling/evaluation.hpp"
#include "geometry/instance.hpp"

namespace darkling {

/// On one sample.
struct Outcome {
  Size size;
  std::vector<Instance> found;  // Best first.
  std::vector<Instance> truths;
  double loss = 0;
  int rank = 0;  // Of the true class; 0 is first.

  static auto fields(auto& self) { return std::tie(self.size, self.found, self.truths, self.loss, self.rank); }
};

struct Point {
  double x;
  double y;
};

struct Series {
  std::string name;
  std::vector<Point> points;
};

struct Chart {
  std::string title;
  std::string x_label;
  double x_low;
  double x_high;
  bool logarithmic;  // Else the values run from 0 to 1.
  std::vector<Series> series;
};

/// On all of them.
struct Scorecard {
  static constexpr int kNothing = -1;

  std::vector<Outcome> outcomes;
  float threshold = 0;
  Evaluation summary = {};
  double fitness = 0;  // The figure by which one set of weights beats another.

  float shown_threshold = 0;  // The results above it are drawn, and counted as mistakes.
  std::string confusion_note = {};
  std::vector<Chart> charts = {};
  std::map<std::pair<int, int>, Index> confusion = {};  // By truth, then prediction. Either may be kNothing.
  std::vector<float> badness = {};                      // By sample; 0 for one without a mistake.
};

}  // namespace darkling

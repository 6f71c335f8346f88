// How a cfg asks to be trained. The defaults are Darknet's.
#pragma once

#include <vector>

#include "base/numbers.hpp"

namespace darkling {

struct Schedule {
  enum class Policy { constant, step, steps, exp, poly, sigmoid, random, sgdr };

  Policy policy = Policy::constant;
  float rate = 0.001f;
  int length = 0;
  int burn_in = 0;
  float power = 4;
  int step = 1;
  float scale = 1;
  float gamma = 1;
  std::vector<int> steps;
  std::vector<float> scales;
  float least_rate = 1e-5f;
  int cycle = 0;
  int cycle_growth = 2;
};

struct Optimiser {
  enum class Method : int { sgd, adam };

  Method method = Method::sgd;
  float momentum = 0.9f;
  float decay = 0.0001f;
  float beta1 = 0.9f;
  float beta2 = 0.999f;
  float epsilon = 1e-6f;
  float average_alpha = 0;  // Of the moving average of the weights; 0 for none.

  bool has_moments() const { return method != Method::sgd; }
};

struct Augmentation {
  bool flip = true;
  float hue = 0;
  float saturation = 1;
  float exposure = 1;
  int blur = 0;
  float noise = 0;
  bool mixup = false;
  bool mosaic = false;

  // Detectors.
  float jitter = 0.2f;
  float resize = 1;
  float multi_scale = 0;  // The largest factor on the input size; 0 for a fixed size.
  int size_step = 32;
  int max_boxes = 200;
  bool clip_to_quadrant = false;

  // Classifiers.
  bool cutmix = false;
  float angle = 0;
  float aspect = 1;
  int min_crop = 0;
  int max_crop = 0;
  float label_smoothing = 0;
};

struct LayerRecipe {
  float rate = 1;
  float clip = 0;
  int stop_backward = 0;  // 1 for always, else until that step.
  bool only_forward = false;
  Index first_update = 0;        // The first step that may change this layer.
  bool statistics_only = false;  // This layer and all before it only move their running statistics.
};

/// How the rows of a batch follow from one another.
struct Runs {
  int length = 1;          // Each run is this many rows.
  Range strides = {1, 2};  // Between the examples of a run; one is drawn for each. 0 repeats an example.
  bool share_framing = false;
  bool share_colour = false;
};

struct Recipe {
  int micro_batch_size = 1;  // In rows, of which each sequence has `time_steps`.
  int micro_batches = 1;
  int time_steps = 1;
  Runs runs;
  Schedule schedule;
  Optimiser optimiser;
  Augmentation augmentation;

  int batch() const { return micro_batch_size * micro_batches; }
};

}  // namespace darkling

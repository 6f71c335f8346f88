// How a model asks to be trained. The defaults are Darknet's.
#pragma once

#include <algorithm>
#include <optional>
#include <string>
#include <vector>

#include "base/numbers.hpp"
#include "darkling/device.hpp"

namespace darkling {

struct Schedule {
  enum class Policy { constant, step, steps, exp, poly, sigmoid, random, sgdr };

  Policy policy = Policy::constant;
  float rate = 0.001f;
  int length = 0;
  int burn_in = 0;
  float power = 4;
  std::optional<int> step;
  float scale = 1;
  float gamma = 1;
  std::vector<int> steps;
  std::vector<float> scales;
  float least_rate = 1e-5f;
  std::optional<int> cycle;  // By default the length.
  int cycle_growth = 2;
  int restart = 0;  // The step after which a run was lengthened. The rate warms up again from there.

  /// The share of it that has passed with this step.
  float progress(Index step) const { return length > 0 ? static_cast<float>(step) / static_cast<float>(length) : 1; }
};

struct Optimiser {
  enum class Method : int { sgd, adam, adamw };

  Method method = Method::sgd;
  float momentum = 0.9f;
  float decay = 0.0001f;
  float beta1 = 0.9f;
  float beta2 = 0.999f;
  float epsilon = 1e-6f;
  float average_alpha = 0;  // Of the moving average of the weights; 0 for none.

  bool has_moments() const { return method != Method::sgd; }
};

/// How Darknet's detectors frame their training pictures.
struct BoxJitter {
  float jitter = 0.2f;
  float resize = 1;
  float multi_scale = 0;  // The largest factor on the input size; 0 for a fixed size.
  int max_boxes = 200;
};

/// The anchor-free heads train on windows of their pictures in place of that.
struct WindowSampling {
  int side = 0;           // Of the square that is shown, if the input is larger. 0 is the whole input.
  float first_scale = 1;  // Pictures and windows grow from this scale to that of inference.
  float zoom = 1.4f;
  float mosaic_share = 0.5f;
  float mosaic_until = 0.85f;  // A share of the schedule.
  float focus = 0.5f;          // The share of windows that are made to show an object.
  float balance = 0.5f;        // Objects are sought out by their class's rarity to this power.
  bool quarter_turns = false;
};

/// A side in pixels, or else as a multiple of the input's width.
struct CropSide {
  float ratio;
  std::optional<int> pixels = {};

  int at(int width) const { return pixels.value_or(std::max(1, static_cast<int>(ratio * static_cast<float>(width)))); }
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
  int size_step = 32;
  bool clip_to_quadrant = false;

  // Classifiers.
  bool cutmix = false;
  float angle = 0;
  float aspect = 1;
  CropSide min_crop = {1};
  CropSide max_crop = {2};
  float label_smoothing = 0;
};

struct LayerRecipe {
  float rate = 1;
  float clip = 0;
  int stop_backward = 0;  // 1 for always, else until that step.
  bool only_forward = false;
  int held_steps = 0;            // It stays as it is for so many steps,
  int held_burn_ins = 0;         // and until the burn-in has passed so many times.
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
  int sequences = 1;  // In a step. Each has `time_steps` rows.
  int subdivisions = 1;
  std::optional<int> sequential_subdivisions = {};  // Only as many as `subdivisions` are supported.
  int time_steps = 1;
  bool tracks = false;               // A sequence's pictures are augmented alike,
  int most_skipped = 2;              // and up to this far apart.
  bool contrastive = false;          // Each picture is shown twice,
  bool contrastive_framing = false;  // perhaps framed or coloured differently.
  bool contrastive_colour = false;
  Schedule schedule;
  Optimiser optimiser;
  Augmentation augmentation;
  float clip_norm = 0;     // The longest that the mean gradient may be; 0 for no limit.
  float average_span = 0;  // The weights that are scored and saved are averaged over this share of the steps so far.
  int frozen_layers = 0;
  bool freezes_statistics = false;  // Of every batch norm.
  Precision precision = Precision::fp32;
  std::string backbone = {};         // The pretrained network that the first layers start from.
  std::string missed_backbone = {};  // The better one that it stands in for, which could not be fetched.

  // In rows. As in Darknet, sequences that do not fill a micro-batch are left out.
  int micro_batches() const { return subdivisions <= sequences ? subdivisions : 1; }
  int micro_batch_size() const { return std::max(sequences / subdivisions, 1) * time_steps; }
  int batch() const { return micro_batch_size() * micro_batches(); }

  Runs runs() const {
    if (contrastive) return {2, {0, 1}, !contrastive_framing, !contrastive_colour};
    return {time_steps, {1, tracks ? most_skipped + 1 : 2}, tracks, tracks};
  }
};

}  // namespace darkling

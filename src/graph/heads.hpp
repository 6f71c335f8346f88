// The output layers. They run on the host, on values that a device hands back.
#pragma once

#include <limits>
#include <variant>
#include <vector>

#include "graph/graph.hpp"

namespace darkling {

struct Anchor {
  float width = 0.5f;
  float height = 0.5f;
};

/// What non-maximum suppression compares with its threshold: IoU, less a penalty for distant centres.
struct SuppressionRule {
  bool penalise_distance = false;
  float beta = 0.6f;  // The exponent of the penalty.
};

enum class BoxMeasure { mse, iou, giou, diou, ciou };

struct YoloLossSettings {
  BoxMeasure box_loss = BoxMeasure::mse;
  BoxMeasure anchor_measure = BoxMeasure::iou;
  float ignore_threshold = 0.5f;
  float truth_threshold = 1;
  float anchor_threshold = 1;
  float box_weight = 0.75f;
  float object_weight = 1;
  float class_weight = 1;  // Acts only together with class_balance, as in Darknet.
  float overall_weight = 1;
  float max_delta = std::numeric_limits<float>::max();
  float label_smoothing = 0;
  bool focal = false;
  bool smooth_objectness = false;
  std::vector<float> class_balance;  // A weight per class, or empty.
};

/// Channels are [slot][x, y, w, h, objectness, classes]. Anchors are in input pixels.
struct YoloHead {
  int classes = 0;
  std::vector<Anchor> anchors;
  std::vector<int> mask;  // The anchor of each slot.
  float scale_xy = 1;
  bool new_coords = false;
  SuppressionRule suppression;
  YoloLossSettings loss;
};

/// Laid out like YoloHead, with a slot for every anchor. Anchors are in grid cells.
struct RegionHead {
  int classes = 0;
  std::vector<Anchor> anchors;
  bool softmax = false;
};

struct SoftmaxHead {};

struct CostHead {
  enum class Kind { sse, masked, smooth, l1 };
  Kind kind = Kind::sse;
  float scale = 1;
};

struct Head {
  std::variant<YoloHead, RegionHead, SoftmaxHead, CostHead> kind;
  int layer = 0;
  ValueId reads = 0;
  ValueId trains = 0;  // Where its gradient enters. Darknet's losses bypass a softmax.

  template <class T>
  const T* as() const {
    return std::get_if<T>(&kind);
  }
  bool finds_boxes() const { return as<YoloHead>() != nullptr || as<RegionHead>() != nullptr; }

  /// For a head that finds boxes.
  int classes() const { return as<YoloHead>() != nullptr ? as<YoloHead>()->classes : as<RegionHead>()->classes; }
};

/// The entries of one slot of a detection head.
enum BoxEntry : int { kBoxX, kBoxY, kBoxWidth, kBoxHeight, kObjectness, kFirstClass };

}  // namespace darkling

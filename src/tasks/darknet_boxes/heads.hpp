// The settings of Darknet's heads that find boxes.
#pragma once

#include <limits>
#include <vector>

#include "geometry/nms.hpp"
#include "model/head.hpp"

namespace darkling {

struct Anchor {
  float width = 0.5f;
  float height = 0.5f;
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
  float max_gradient = std::numeric_limits<float>::max();
  float label_smoothing = 0;
  bool focal = false;
  bool smooth_objectness = false;
  float spread_weight = 1;           // Of a Gaussian head's uncertainties.
  std::vector<float> class_balance;  // A weight per class, or empty.
};

/// Channels are [slot][x, y, w, h, objectness, classes]. Anchors are in input pixels.
struct YoloHead {
  int classes = 0;
  std::vector<Anchor> anchors;
  std::vector<int> mask;  // The anchor of each slot.
  float scale_xy = 1;
  bool new_coords = false;
  bool gaussian = false;   // Each of x, y, w and h is followed by its uncertainty.
  float point_offset = 0;  // x and y mark the point this far from the centre, in box sizes.
  SuppressionRule suppression;
  YoloLossSettings loss;
};

/// What the losses of YOLOv1 and YOLOv2 share.
struct ClassicLossWeights {
  float box = 1;
  float object = 1;
  float no_object = 1;
  float classes = 1;
  bool rescore = false;  // The objectness should be the box's overlap, not 1.
};

/// Laid out like YoloHead, with a slot for every anchor. Anchors are in grid cells.
struct RegionHead {
  int classes = 0;
  std::vector<Anchor> anchors;
  bool softmax = false;
  bool background = false;  // The objectness is one more class in the softmax.
  int class_fix = 0;
  ClassicLossWeights weights;
  float ignore_threshold = 0.5f;
  bool match_anchors = false;  // Truths choose a slot by its anchor, not by its prediction.
  bool focal = false;
  std::shared_ptr<const Tree> tree;
};

/// YOLOv1's flat vector: the classes of each cell, then the confidences of its slots, then their boxes.
struct GridHead {
  int classes = 0;
  int side = 7;
  int slots = 1;
  bool square_root = false;
  bool softmax = false;
  ClassicLossWeights weights;
  bool forced = false;  // StateBlocks are chosen by a box's area.
  bool random = false;  // Early on, at random.
};

/// Channels are [slot][embedding], for the slots of a YoloHead.
struct ContrastiveHead {
  int detector = 0;  // In Network::heads.
  float temperature = 1;
  float weight = 1;
  float max_gradient = 0;
  int most_negatives = 3;
};

/// The entries of one slot of a detection head.
enum BoxEntry : int { kBoxX, kBoxY, kBoxWidth, kBoxHeight, kObjectness, kFirstClass };

}  // namespace darkling
